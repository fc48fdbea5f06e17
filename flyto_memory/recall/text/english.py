"""What the analyser and the ranking know of English words."""

# These say nothing of a text's subject, and are not indexed.
STOP_WORDS = frozenset(
    """
    a about above after again against all am an and any are aren as at be because been before being below between both
    but by can cannot cant could couldn d did didn didnt do does doesn doesnt doing don dont down during each few for
    from further had hadn has hasn have haven having he her here hers herself him himself his how i if im in into is isn
    isnt it its itself ive just ll m me more most my myself no nor not now of off on once only or other our ours
    ourselves out over own re s same she should shouldn so some such t than that thats the their theirs them themselves
    then there these they this those through to too under until up us ve very was wasn we were weren what whats when
    where which while who whom why will with wont would wouldn you your yours yourself yourselves
    """.split()  # noqa: SIM905
)

# Irregular forms and short forms that the stemmer cannot join, each with the word that it is indexed as.
VARIANTS = dict(
    pair.split(":")
    for pair in """
    ate:eat began:begin begun:begin bigger:big blew:blow bought:buy broke:break broken:break brought:bring built:build
    came:come caught:catch children:child chose:choose chosen:choose drawn:draw drew:draw faster:fast felt:feel flew:fly
    found:find froze:freeze frozen:freeze gave:give given:give got:get gotten:get grew:grow held:hold hid:hide
    hidden:hide hung:hang indices:index kept:keep knew:know known:know larger:large lost:lose made:make meant:mean
    met:meet paid:pay ran:run said:say saw:see seen:see sent:send shown:show slower:slow smaller:small sold:sell
    spent:spend taken:take taught:teach thought:think threw:throw thrown:throw told:tell took:take went:go wrote:write
    written:write

    application:app applications:app args:argument authentication:auth configuration:config configurations:config
    db:database dbs:database deps:dependency dir:directory dirs:directory documentation:doc environment:env
    environments:env k8s:kubernetes msg:message param:parameter params:parameter perf:performance pkg:package
    postgresql:postgres prod:production prs:pr repositories:repo repository:repo var:variable vars:variable
    """.split()  # noqa: SIM905
)

# These turn up in talk of any subject. A folder of a few dozen memories is too small to show that by counting.
EVERYDAY = """
    able accept access across act action actual add address ago allow almost alone along already also although always
    amount another answer anybody anyone anything anywhere app appear application apply approach area around ask
    available avoid away back bad base basic become begin behind believe best better big bit blow body bottom break
    bring broken bug call care case cause certain change check choose class clean clear close code codebase come comment
    common compare complete consider contain content context convert copy correct count couple cover create current cut
    data day deal decide default define delete describe detail difference different directory drop due early easy edit
    either else empty enable end enough ensure entire error even ever every everyone everything exact example exist exit
    expect explain fact fail failure fall far fast feature feel field figure file fill final find fine finish first fix
    folder follow forget form four free full function general generate get give go good great group half hand handle
    happen hard hello help helper high hold hour however idea implement important improve include info information
    inside instead issue item job keep kind know large last late later lead learn least leave left less let level like
    line list little long look lose lot low main make manage many match matter may maybe mean message method might mind
    minute miss month morning move much must name near need never new next nobody none normal note nothing number often
    okay old one open option order others output outside part pass past people per person pick piece place plan play
    please point possible pretty previous print problem process project proper provide put question quick quite
    rather read ready real really reason remember remove rename replace repo result return right run say second see seem
    send set several shall share short show side simple since single small somebody someone something sometimes
    somewhere soon sorry sort source start state stay step still stop stuck stuff suggest support suppose sure switch
    system take talk task tell text thank thanks thing think though three time today together tomorrow tonight top total
    touch true try turn two type understand unless update use user usual value variable via wait walk want way week well
    whatever whether whole within without word work write wrong year yesterday yet
"""

# Words and abbreviations of a programmer's English that are among the commonest words of another language.
LOOKALIKES = """
    ad al alt ante apa az bad bin café cal car cd ci col come con cont da dan dar de del den der die dir dos du er
    era eu fa fail fan fi fin for fund ga gen ha hat hay hem hen id io ja jam ka lag lang lav le lean leg list log loo
    los ma mag man mar men met mi min mine mit mod mot mu na ne nest net nom non nu od op os pa para pas pause per plus
    po pod pre pro quo red ro sa sale se sec sed sem sen ser si sig sin slet sob solo son sor st su sub super sur sus ta
    tag tam tan te ten ti til ton tot tr tu ud ui um un van var ve ver vi vis vos war wat ya yo
"""
