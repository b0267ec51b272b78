import os

# No test may read or write the user's cache.
os.environ["OPSMITH_CACHE_DIR"] = ""
