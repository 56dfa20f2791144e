"""Programs as an environment: campaign, corpus, frontier, findings and workers."""
