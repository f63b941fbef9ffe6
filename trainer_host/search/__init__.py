"""Direct policy search, behind the same interface as BDPI."""
