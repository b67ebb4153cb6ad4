"""JSON values are compared as text, because Python holds that true equals 1."""

import json

canonical = json.JSONEncoder(sort_keys=True, default=str).encode
