"""How a store's files lie on disk: each by itself at first, and many to a pack once they are finished."""
