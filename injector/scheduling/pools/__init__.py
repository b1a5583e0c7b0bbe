"""What each source has in hand: its seeds and plans, its failures, and what they show of its agent."""
