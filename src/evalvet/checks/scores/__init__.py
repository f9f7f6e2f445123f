"""What is the score, and did it really change? `score`, `versus` and `rank`."""
