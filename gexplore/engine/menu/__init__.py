"""A program as a network meets it: the leads on offer, their features, scenes and drafts."""
