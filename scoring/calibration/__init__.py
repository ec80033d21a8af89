"""How often each pass rule passes a strategy without skill, and one with it."""
