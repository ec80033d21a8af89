"""The model gateway: an agent's only way to a model. It holds the key, keeps the budget and the record."""
