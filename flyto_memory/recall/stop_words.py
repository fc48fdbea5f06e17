"""English words that say nothing of a text's subject."""

STOP_WORDS = frozenset(
    """
    a about above after again against all am an and any are aren as at be because been before being below between both
    but by can cannot could couldn d did didn do does doesn doing don down during each few for from further had hadn has
    hasn have haven having he her here hers herself him himself his how i if in into is isn it its itself just ll m me
    more most my myself no nor not now of off on once only or other our ours ourselves out over own re s same she should
    shouldn so some such t than that the their theirs them themselves then there these they this those through to too
    under until up us ve very was wasn we were weren what when where which while who whom why will with would wouldn you
    your yours yourself yourselves
    """.split()  # noqa: SIM905
)

# Conversation, not subject: a prompt of nothing else asks for no memory. A search still looks for them.
FILLER = frozenset(
    """
    ok okay k yes yep yeah yup nope sure thanks thank thx ty cheers please pls go ahead continue proceed carry keep
    going good great nice cool perfect fine right alright awesome excellent lgtm looks look sounds sound works worked
    done let lets know hi hello hey bye wait stop hmm oh ah well try got get makes make sense also really
    actually maybe anyway one thing things idea want need like help tell show give sorry never mind nevermind
    """.split()  # noqa: SIM905
)
