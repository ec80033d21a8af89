"""The first process of every sandbox. This folder is mounted inside, and uses the standard library alone."""
