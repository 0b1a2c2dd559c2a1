"""What a real account holds, from a broker's export."""
