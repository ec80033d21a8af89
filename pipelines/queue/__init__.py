"""The one queue. Every way in appends to the ledger and waits, and a dispatcher starts what is ready."""
