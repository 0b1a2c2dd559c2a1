"""Invented accounts in the layouts of brokers' exports, each with its right reading."""
# ruff: noqa: E501

from typing import NamedTuple

ACCOUNT = "87654321"


class Sample(NamedTuple):
    text: str
    shares: dict
    cash: float
    left_out: tuple = ()  # (reason, value) of each line
    currency: str | None = None
    as_of: str | None = None


SAMPLES = {
    "plain": Sample(
        "symbol,shares\nSPY,100\nIEF,-20.5\ncash,5000\n", {"SPY": 100, "IEF": -20.5}, 5000
    ),
    "no header": Sample('SPY,100\nS&P 500,3\nCASH,"1,500"\n', {"SPY": 100, "S&P 500": 3}, 1500),
    "typed by hand": Sample(
        "Ticker  Amount\nspy     10\nSPY     5\nNA      2\nUSD     $900\n",
        {"spy": 15, "NA": 2},
        900,
        currency="USD",
    ),
    "tickers like words": Sample(
        "Symbol,Name,Shares,Price,Value,Type\nCASH,Pathward Financial,10,70,700,Cash\n"
        "USD,ProShares Ultra Semiconductors,5,50,250,Cash\nTTE,TotalEnergies,4,60,240,Cash\n"
        "COWZ,Pacer US Cash Cows 100,2,55,110,Cash\nBND,Total Bond Market,3,70,210,Fixed Income\n"
        "XYLD,S&P 500 Covered Call ETF,1,40,40,Cash\nSPAXX**,HELD IN MONEY MARKET,,,12.5,Cash\n"
        "Pending Activity,,,,-2.5,\nTotal,,25,,1560,\n",
        {"CASH": 10, "USD": 5, "TTE": 4, "COWZ": 2, "BND": 3, "XYLD": 1},
        10,
    ),
    "two currencies": Sample(
        "symbol,shares,currency\nSPY,10,USD\nSAP.DE,5,EUR\nQQQ,1,USD\ncash,100,USD\ncash,70,EUR\n",
        {"SPY": 10, "SAP.DE": 5, "QQQ": 1},
        100,
        (("cash", 70),),
        "USD",
    ),
    "several accounts": Sample(
        f'"Positions for All-Accounts as of 09:15 PM ET, 2026/03/04"\n\n"Individual ...{ACCOUNT}"\n'
        '"Symbol","Description","Qty (Quantity)","Price","Mkt Val (Market Value)","Security Type"\n'
        '"BRK/B","BERKSHIRE","1,200","$400.00","$480,000.00","Equity"\n'
        '"SPY 03/20/2026 500.00 P","PUT SPDR S&P 500 $500 EXP 03/20/26","-1","$2","-$200.00","Option"\n'
        '"SWVXX","SCHWAB VALUE ADVANTAGE MONEY INV","1,000","$1.00","$1,000.00","Cash and Money Market"\n'
        '"Cash & Cash Investments","--","--","--","-$250.00","Cash and Money Market"\n'
        f'"Account Total","--","--","--","$480,550.00","--"\n\n"Roth IRA ...{ACCOUNT}"\n'
        '"Symbol","Description","Qty (Quantity)","Price","Mkt Val (Market Value)","Security Type"\n'
        '"BRK/B","BERKSHIRE","(200)","$400.00","($80,000.00)","Equity"\n'
        '"Cash & Cash Investments","--","--","--","$90,000.00","Cash and Money Market"\n'
        '"Account Total","--","--","--","$10,000.00","--"\n',
        {"BRK/B": 1000},
        90_750,
        (("an option", -200),),
        "USD",
        "2026-03-04",
    ),
    "E*TRADE": Sample(
        "Account Summary\nAccount,Net Account Value,Total Gain $,Total Gain %,Cash Purchasing Power\n"
        f"Brokerage -{ACCOUNT},21234.50,1200.00,6.1,2469.00\n\nView Summary - All Positions\n"
        "Filters applied:\nSymbol,Security type(s),Sort by,Sort order,\n,All,Symbol,Asc,\n\n"
        "Symbol,Last Price $,Change $,Change %,Quantity,Price Paid $,Day's Gain $,Total Gain $,Value $\n"
        "AAPL,200.00,1.00,0.5,100.0000,188.00,100.00,1200.00,20000.00\n"
        "AAPL Jan 16 '26 $250 Call,1.50,0.1,7,-1.0000,2.00,-10.00,50.00,-150.00\n"
        "CASH,,,,,,,,1234.50,\nTOTAL,,,,,18800.00,100.00,1200.00,21234.50,\n\n"
        "Generated at Jan 5 2026 04:30 PM ET\n",
        {"AAPL": 100},
        1234.5,
        (("an option", -150),),
        "USD",
        "2026-01-05",
    ),
    "Robinhood": Sample(
        "Name,Symbol,Shares,Price,Average Cost,Total Return,Equity\n"
        'Tesla,TSLA,2.51234,$250.00,$200.00,$125.62,$628.09\nNVIDIA,NVDA,10,$120.00,$90.00,$300.00,"$1,200.00"\n'
        "Brokerage cash,,,,,,$35.10\n",
        {"TSLA": 2.51234, "NVDA": 10},
        35.1,
        currency="USD",
    ),
    "IBKR statement": Sample(
        "Statement,Header,Field Name,Field Value\nStatement,Data,Title,Activity Statement\n"
        'Statement,Data,Period,"January 1, 2026 - January 30, 2026"\n'
        f"Account Information,Header,Field Name,Field Value\nAccount Information,Data,Account,U{ACCOUNT}\n"
        "Account Information,Data,Base Currency,EUR\n"
        "Net Asset Value,Header,Asset Class,Prior Total,Current Long,Current Short,Current Total\n"
        "Net Asset Value,Data,Cash ,111,2000,0,2000\n"
        "Mark-to-Market Performance Summary,Header,Asset Category,Symbol,Prior Quantity,Current Quantity,Current Price\n"
        "Mark-to-Market Performance Summary,Data,Stocks,AAPL,0,10,200\n"
        "Cash Report,Header,Currency Summary,Currency,Total,Securities,Futures,\n"
        "Cash Report,Data,Starting Cash,Base Currency Summary,111,111,0,\n"
        "Cash Report,Data,Ending Cash,Base Currency Summary,2000,2000,0,\n"
        "Cash Report,Data,Ending Cash,EUR,1100,1100,0,\nCash Report,Data,Ending Settled Cash,EUR,900,900,0,\n"
        "Cash Report,Data,Ending Cash,USD,1000,1000,0,\n"
        "Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity,Mult,Cost Price,Close Price,Value,Code\n"
        "Open Positions,Data,Summary,Stocks,USD,AAPL,10,1,150,200,2000,\n"
        "Open Positions,Data,Lot,Stocks,USD,AAPL,10,1,150,200,2000,\n"
        "Open Positions,Data,Summary,Stocks,USD,BRK B,-3,1,410,400,-1200,\n"
        "Open Positions,Total,,Stocks,USD,,,,,,800,\n"
        "Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity,Mult,Cost Price,Close Price,Value,Code\n"
        "Open Positions,Data,Summary,Equity and Index Options,USD,SPY 20MAR26 500 P,1,100,3,2,200,\n"
        "Open Positions,Data,Summary,Futures,USD,ESH6,1,50,6000,6010,300500,\n"
        "Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds\n"
        'Trades,Data,Order,Stocks,USD,AAPL,"2026-01-05, 10:00:00",10,150,-1500\n'
        "Transfers,Header,Asset Category,Currency,Symbol,Date,Type,Direction,Qty,Market Value\n"
        "Transfers,Data,Stocks,USD,MSFT,2026-01-06,ACATS,Out,-5,-2000\n",
        {"AAPL": 10, "BRK B": -3},
        1100,
        (("an option", 200), ("a future or other contract", 300_500), ("cash", 1000)),
        "EUR",
        "2026-01-30",
    ),
    "Trading 212": Sample(
        "Slice,Name,Invested value,Value,Result,Owned quantity,Dividends gained,Dividends cash\n"
        "VUSA,Vanguard S&P 500 (Dist),900,950.5,50.5,10.512,3.1,0\nAAPL,Apple,100,120,20,0.6,N/A,N/A\n"
        "Total,My pie,1000,1070.5,70.5,-,3.1,0\n",
        {"VUSA": 10.512, "AAPL": 0.6},
        0,
    ),
    "Hargreaves Lansdown": Sample(
        f"HL Stocks & Shares ISA, , , ,\nClient Name:,Mr A Sample, , ,\nClient Number:, {ACCOUNT}, , ,\n"
        'Spreadsheet created at,15-01-2026 10:00, , ,\n\nStock value:,"6,000.00", , ,\n'
        'Total cash:,"1,234.56", , ,\nAmount available to invest:,"1,200.00", , ,\nTotal value:,"7,234.56", , ,\n\n'
        "Code,Stock,Units held,Price (pence),Value (£),Cost (£),Gain/loss (£),Gain/loss (%)\n"
        '"BP.","BP plc Ordinary US$0.25","1,000","450.00","4,500.00","4,000.00","500.00","12.5"\n'
        '"B59G4Q7","Vanguard Developed World Accumulation","2.5","60,000.00","1,500.00","1,000.00","500.00","50"\n'
        '"","Totals","","","6,000.00","5,000.00","1,000.00","20"\n\n"Shares are valued at the bid price."\n',
        {"BP.": 1000},
        1234.56,
        (("no ticker", 1500),),
        "GBP",
        "2026-01-15",
    ),
    "German bank": Sample(
        f"Depotübersicht;\nDepotnummer:;{ACCOUNT}\nDatum:;05.01.2026\n\n"
        "Stück/Nom.;Bezeichnung;WKN;ISIN;Kürzel;Währung;Kaufkurs;Akt. Kurs;Wert in EUR\n"
        "1.000;SAP SE;716460;DE0007164600;SAP;EUR;120,00;200,50;200.500,00\n"
        "12;APPLE INC.;865985;US0378331005;;USD;150,00;200,00;2.200,00\n"
        "5.000;2,5 % BUND ANLEIHE 24/34;BU2Z03;DE000BU2Z031;;EUR;99,00;98,00;4.900,00\n"
        ";Verrechnungskonto;;;;EUR;;;1.500,25\n;Summe;;;;;;;209.100,25\n",
        {"SAP": 1000},
        1500.25,
        (("no ticker", 2200), ("a bond", 4900)),
        "EUR",
        "2026-01-05",
    ),
    "Dutch": Sample(
        "Product,Symbool/ISIN,Aantal,Slotkoers,Lokale waarde,,Waarde in EUR\n"
        'CASH & CASH FUND (EUR),,,,EUR,"20,00","20,00"\nASML HOLDING,ASML,2,"700,00",EUR,"1400,00","1400,00"\n',
        {"ASML": 2},
        20,
        currency="EUR",
    ),
    "Japanese": Sample(
        '銘柄コード,銘柄名,保有数量,取得単価,現在値,評価額\n7203,トヨタ自動車,100,"2,000","2,650","265,000円"\n'
        ',預り金,,,,"35,000円"\n,合計,,,,"300,000円"\n',
        {"7203": 100},
        35_000,
        currency="JPY",
    ),
    "lots with their dates": Sample(
        "Symbol,Current Price,Date,Volume,Trade Date,Purchase Price,Quantity\n"
        "\x1b[1mAAPL\x1b[0m,200,2026/01/05,9000,20240102,150,\uff11\uff10\nAAPL,200,2026/01/05,9000,20250102,180,2-\n"
        "vmfxx,1,2026/01/05,,,,40\nTotal,401,,18000,,330,48\n",
        {"AAPL": 8},
        40,
        as_of="2026-01-05",
    ),
    "cash in a table of its own": Sample(
        f"Instrument,Qty.,Avg. cost,LTP,cur. val in inr\nRELIANCE,5,2400,2500,12500\n\n"
        f"Currency,Cash balance\nINR,700\nCash {ACCOUNT} USD,,,,$3\n",
        {"RELIANCE": 5},
        700,
        (("cash", 3),),
        "INR",
    ),
    "sides and other assets": Sample(
        "Instrument\tLong/Short\tPosition\tMarket Value\nApple Inc (AAPL)\tLong\t10\t2000\n"
        f"TSLA\tShort\t4\t1000\nSome Private Fund\tLong\t7\t70\nAnnuity {ACCOUNT}\t\t\t5000\n",
        {"AAPL": 10, "TSLA": -4},
        0,
        (("no ticker", 70), ("no number of shares", 5000)),
    ),
    "a fund called CASH": Sample(
        "Symbol,Name,Quantity,Market Price,Market Value\nCASH,High Interest Savings ETF,20,50.02,1000.4\n",
        {"CASH": 20},
        0,
    ),
    "totals by currency": Sample(
        "Symbol,Name,Qty,Price,Market Value £,Book Cost,Gain/Loss\n"
        "LLOY,Lloyds,1000,55p,£550,£400,£150\nAAPL,Apple,1,$200,£150,$150,$50\n"
        ",Totals,,,,,\n,GBP,,,£550,£400,£150\n,USD,,,£150,$150,$50\n",
        {"LLOY": 1000, "AAPL": 1},
        0,
        currency="GBP",
    ),
    "subtotals": Sample(
        "Symbol,Description,Quantity,Price,Value\nAAPL,Apple,10,200,2000\nAAPL,Apple,20,200,4000\n"
        "AAPL Total,,30,200,6000\n,Total Market Index Fund,3,,360\nEquities Total,,,,6360\n"
        ",Cash,,,500\n,Money market,,,100\n,Cash Total,,,600\n,Cash available to withdraw,,,450\n",
        {"AAPL": 30},
        600,
        (("no ticker", 360),),
    ),
    "only the cash that is available": Sample(
        "Symbol,Quantity,Value\nAAPL,10,2000\nCash available,,450\n", {"AAPL": 10}, 450
    ),
    "several quantities": Sample(
        "Symbol,Quantity Available,Quantity Discrepant,Quantity Long Term\nTCS,5,0,2\n",
        {"TCS": 5},
        0,
    ),
    "a side called Position": Sample(
        "Symbol,Position,Qty,Term\nAAPL,Long,10,Short\nTSLA,Short,4,Long\n",
        {"AAPL": 10, "TSLA": -4},
        0,
    ),
    "bought and sold": Sample(
        "Symbol,Side,Qty\nAAPL,Buy,10\nTSLA,Sell,4\n", {"AAPL": 10, "TSLA": -4}, 0
    ),
    "short by its value alone": Sample(
        "Symbol,Amount,Price,Market Value\nAAPL,10,200,2000\nTSLA,4,250,(1000)\n",
        {"AAPL": 10, "TSLA": -4},
        0,
    ),
    "broad types and a table of bonds": Sample(
        "Product Type,Symbol,As of,Quantity,Market Value\nStocks / Options,AAPL,2026-01-05,10,2000\n"
        '"Cash, MMF and BDP",MSPBNA,-,-,35\n,Total,Total,,2035\n\n'
        "Description,CUSIP,Face Value,Market Value\nUS TREASURY NOTE 4% 2030,91282CJX0,10000,9950\n",
        {"AAPL": 10},
        35,
        (("a bond", 9950),),
        as_of="2026-01-05",
    ),
    "in lower case": Sample(
        "symbol,shares\nspy,10\nusd,500\ncash_usd,20\n", {"spy": 10}, 520, currency="USD"
    ),
}
