from tabiya.rules.explanations import explain as explain  # fmt: skip  # forwards
