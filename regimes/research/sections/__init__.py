"""The tables of a study, each made from its typed results."""
