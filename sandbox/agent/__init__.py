"""Agent jobs: a bundle's main.py in the sandbox, with a work folder and one socket to the platform."""
