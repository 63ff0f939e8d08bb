# GitHub's own actions may be named by version tag. Any other must be pinned to a commit.
rules:
  unpinned-uses:
    config:
      policies:
        "actions/*": ref-pin
        "*": hash-pin
