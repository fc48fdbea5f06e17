"""Ranks with BM25, an external process and a plain function together."""

import sys
from pathlib import Path

from flyto_memory import BM25Scorer, CompositeScorer, Entry, ExternalScorer, FunctionScorer, InMemoryStore, with_scorer


def feedback_first(query, entry):
    return 1.0 if entry.type == "feedback" else 0.0


scorer = CompositeScorer()
scorer.add(BM25Scorer(), 6)
scorer.add(ExternalScorer([sys.executable, Path(__file__).with_name("likeness_scorer.py")], timeout=10), 3)
scorer.add(FunctionScorer(feedback_first), 1)

# Closing the store ends the external process.
with InMemoryStore(with_scorer(scorer)) as store:
    store.save(Entry("Queue order", description="Refunds drain before invoices"))
    store.save(Entry("Refund review", description="Ask before changing how refunds drain", type="feedback"))
    store.save(Entry("Staging", description="The staging database listens on port 5433"))

    for title in ("All three", "Without the function"):
        print(f"{title}:")
        for match in store.search("refunds drain before invoices"):
            print(f"  {match.score:.2f} {match.entry.name}")
        scorer.remove("feedback_first")
