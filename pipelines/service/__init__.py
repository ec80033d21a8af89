"""What can be done to seasons and runs. The command line, the API, the sensor and agents all come here."""
