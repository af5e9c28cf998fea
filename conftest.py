from importlib.util import find_spec

# Its examples cannot even be imported without the extra.
collect_ignore = [] if find_spec("jax") else ["src/leadline/nets"]
