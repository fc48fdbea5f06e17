"""An external scorer: one line of JSON in and one out, until the input ends. Any language can do the same.

It prefers the memory whose description is closest to the query, letter for letter.
"""

import json
import sys
from difflib import SequenceMatcher

for line in sys.stdin:
    request = json.loads(line)
    likeness = SequenceMatcher(None, request["query"].lower(), request["description"].lower()).ratio()
    print(json.dumps({"score": likeness}), flush=True)
