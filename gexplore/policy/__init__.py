"""The network, and the policies that work in any environment."""
