"""The closed classes of English words that the grammar relies on."""

from stilltrue._text.words import word_set

_SYNONYMS = {
    "mother": "mum mom mam mommy mummy mama",
    "father": "dad daddy papa",
    "grandmother": "grandma granny gran nan nana",
    "grandfather": "grandpa grandad granddad",
    "sister": "sis",
    "brother": "bro",
    "husband": "hubby",
    "girlfriend": "gf",
    "boyfriend": "bf",
    "child": "kid kids children toddler baby",
    "aunt": "auntie",
    "manager": "boss supervisor",
    "colleague": "coworker teammate",
    "neighbour": "neighbor",
    "flatmate": "roommate housemate",
    "doctor": "gp physician",
    "dog": "puppy pup",
    "cat": "kitten",
    "fiance": "fiancé fiancée fiancee",
    "landlord": "landlady",
}
# The nouns that name someone by how they stand to the speaker, each with its usual form.
ROLES = {
    **{role: role for role in _SYNONYMS},
    **{word: role for role, listing in _SYNONYMS.items() for word in listing.split()},
    **{
        role: role
        for role in word_set("""
            wife partner spouse ex son daughter parents uncle cousin niece nephew grandson
            granddaughter grandparents stepson stepdaughter stepmother stepfather twin twins eldest
            youngest oldest friend mate buddy mentor assistant intern cofounder client customer
            tenant teacher tutor coach trainer dentist therapist physio vet lawyer solicitor
            accountant advisor adviser agent plumber electrician mechanic builder contractor
            cleaner nanny babysitter hairdresser barber horse rabbit parrot hamster godson
            goddaughter mother-in-law father-in-law sister-in-law brother-in-law in-laws
        """)
    },
}
FIRST_PERSON = word_set("i i'm i've i'd i'll im ive me we we're we've we'd we'll us myself")
POSSESSIVES = word_set("my our")
THIRD_PERSON = word_set("he she they he's she's they're they've he'll she'll his her their")
POINTERS = word_set("it it's its that that's this")
DETERMINERS = word_set("the a an this that these those")
TITLES = word_set("dr mr mrs ms prof miss aunt auntie uncle")
AUXILIARIES = word_set("""
    is are was were am be been has have had does do did will would can could should must may might
    isn't aren't wasn't hasn't haven't doesn't don't didn't won't can't isnt doesnt dont cant
""")
IRREGULAR_PAST = word_set("""
    got went took left quit sold bought made gave became began broke brought came chose cut did
    drove fell found grew kept lost met paid put ran said saw sent set spent told won wrote gone
""")
COMMON_VERBS = word_set("""
    live work own run use like love hate prefer take drive play speak manage lead handle report
    need want go get cost start open close meet stay keep teach study eat drink look make move
    ship expire end weigh pay charge sit belong cover include come arrive leave begin hold head
    maintain look call know enjoy depend host support build write sell rent attend finish
""")
ADVERBS = word_set("""
    just now also still finally actually really recently already always never usually only
    currently officially no not
""")
OPENERS = word_set("""
    oh ok okay so well yes yeah yep no nope hey hi hello btw fyi also and but actually anyway
    honestly sorry update correction note please just finally today yesterday now ugh lol um
    unfortunately sadly apparently currently lately recently remember
""")
PREPOSITIONS = word_set("in at on for to from with of by as into about near under over off out up")
NEGATIONS = word_set("""
    not no never don't doesn't didn't can't cannot won't isn't aren't haven't hasn't dont cant
    doesnt isnt without none neither nor
""")
CALENDAR = word_set("""
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays
    fridays saturdays sundays mon tue tues wed thu thur thurs fri sat sun january february march
    april june july august september october november december jan feb apr jun jul aug sep sept
    oct nov dec
""")
NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate(
        [
            "zero",
            "-",
            "two",
            "three",
            "four",
            "five",
            "six",
            "seven",
            "eight",
            "nine",
            "ten",
            "eleven",
            "twelve",
            "thirteen",
            "fourteen",
            "fifteen",
            "sixteen",
            "seventeen",
            "eighteen",
            "nineteen",
            "twenty",
        ]
    )
} | {"thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "twice": "2", "once": "1"}
# Words about the telling, the time or the change, which don't say what a statement is about.
EMPTY = word_set("""
    not no now just also still finally actually really recently already always never usually new
    old got get go going went today yesterday week month year last next day days morning ago
    anymore longer btw fyi ok okay yeah yes oh well hey please sorry thanks will im ive dont don
    doesn isn haven didn won quick update note like one thing things since every lot bit
    instead need want think know way make made time
""")


# Attributes. What happened stays true whatever happens next, and a new taste ends no old one.
HISTORIC = ("event", "expense")
GROWS = word_set("taste hobby goal trait")
# "Yes" and "no" are not here: they answer the question before them.
FILLER = word_set("""
    hi hello hey hiya howdy there good morning afternoon evening night bye goodbye cya see you ya
    later soon thanks thank thx ty cheers so very much a lot ok okay k kk alright cool great nice
    awesome perfect got it lol lmao haha hahaha hehe hmm hm um uh oh ah wow welcome re again
""")

ONESELF = r"(?:i|im|ive|my|we|our)\b"  # a pattern, for others to be built on
