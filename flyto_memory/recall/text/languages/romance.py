"""The Romance languages, and Esperanto."""

from flyto_memory.recall.text.languages.language import Language

LANGUAGES = (
    Language(
        "es",
        "spanish",
        letters="ñáíóú",
        endings="ción ciones miento mientos dad dades ando",
        stop="""
            a al algo algún alguna algunas algunos ante antes aquí así aunque cada como cómo con contra cuál cuáles
            cuando cuándo cuánto de debe deben del desde después donde dónde durante e el él ella ellas ellos en entre
            era eres es esa esas ese eso esos esta está estaba estamos están estar estas estás este esto estos estoy fue
            ha había han has hasta hay he hemos la las le les lo los más me mi mis mucho muy nada ni no nos nosotros
            nuestra nuestro nuestros nunca o otra otras otro otros para pero por porque puede pueden puedes puedo que
            qué quién se sea ser si siempre sin sino sobre solo son su sus también tan te tenemos tengo tiene tienen
            toda todas todo todos tras tu tus u un una unas uno unos vez y ya yo
        """,
        everyday="""
            agrega ahora añade añadir archivo arregla cambia cambiar comentario corto cosa crea crear decir día
            diferencia dos ejemplo elimina error escribe escribir explica explícame fichero funciona función hace hacer
            hacemos haz línea lista mejor mismo muestra necesito nombre nuevo pasa pon pregunta primero quería quiero
            renombra sale último usamos usar variable ver
        """,
        chat="""
            acuerdo adelante adiós bien buenas bueno buenos café claro continúa días entendido espera favor genial
            gracias hola hoy listo luego mañana momento muchas noches perdón perfecto rato sigue tal tardes vale vamos
            voy vuelvo
        """,
    ),
    Language(
        "fr",
        "french",
        letters="èêçàùœéîô",
        endings="eux aux ée ées ique iques",
        stop="""
            à ai alors après as au aucun aucune aussi autre autres aux avant avec avez avoir avons c ça car ce ceci cela
            celle celui ces cet cette chaque chez combien comme comment d dans de depuis des doit doivent donc dont du
            elle elles en encore entre es est et étaient était été être eux faut ici il ils j jamais je l la le les leur
            leurs lors lui m ma mais me même mes moi mon n ne ni nos notre nous on ont ou où par parce pas pendant peu
            peut peuvent peux plus pour pourquoi qu quand que quel quelle quelles quelque quels qui quoi rien s sa sans
            se ses seulement si sinon soit son sont sous suis sur t ta te tes toi ton toujours tous tout toute toutes
            très trop tu un une vers vos votre vous y
        """,
        everyday="""
            ajoute ajouter besoin change chose clair commentaire corrige court crée créer dernier deux différence dire
            écris écrire erreur exemple explique faire fais fait fichier fonction fonctionne jour ligne liste maintenant
            marche mets mieux montre nom nouveau nouvelle passe petit premier question renomme supprime utilise variable
            veux voir voulais
        """,
        chat="""
            accord attends aujourd beaucoup bien bientôt bon bonjour bonne bonsoir café compris continue demain désolé
            génial hui journée merci nickel non oui parfait pardon pause plaît reviens revoir salut super va vais vas
            voilà
        """,
    ),
    Language(
        "it",
        "italian",
        letters="àèìòù",
        endings="zione zioni mento menti aggio ità",
        stop="""
            a abbiamo ad agli ai al all alla alle allo altra altri altro anche ancora c che chi ci ciò col come con cosa
            cui da dagli dai dal dall dalla dalle degli dei del dell della delle dello deve devono di dopo dove e è ed
            era essere fra gli già ha hai hanno ho i il in io l la le lei lo loro lui ma mai me mi mia mio molto ne
            negli nei nel nell nella nelle niente noi non nostra nostro o ogni per perché però più poi posso può puoi
            qua qual qualche qualcosa quale quali quando quanto quel quella quello questa queste questi questo qui se
            sei sempre senza si sia siamo solo sono sta stata stato su sua sui sul sull sulla sulle suo ti tra troppo tu
            tuo tutta tutte tutti tutto un una uno va vanno vengono viene
        """,
        everyday="""
            adesso aggiungi breve cambia commento correggi crea differenza domanda due elimina errore esempio fai fare
            file funziona funzione giorno lista meglio metti mostra nome nuovo ora prima riga rinomina scrivi serve
            spiega spiegami stesso ultimo usa usiamo variabile voglio volevo
        """,
        chat="""
            arrivederci aspetta avanti bene buona buonasera buongiorno caffè capito certo ciao continua domani favore
            grazie intendevo mille no oggi ottimo pausa perfetto prego scusa sì stai torno vado vai
        """,
    ),
    Language(
        "pt",
        "portuguese",
        letters="ãõçêôáíóú",
        endings="ção ções dade dades agem mento",
        stop="""
            a à agora ainda algo algum alguma antes ao aos apenas após aqui as às assim até cada com como da das de dela
            dele depois deve devem do dos e é ela elas ele eles em entre era essa essas esse esses esta está estamos
            estão estas este estes estou eu foi for foram há isso isto já lhe mais mas me meu minha muito na nada não
            nas nem nessa nesse nesta neste no nos nós nossa nosso num numa nunca o onde os ou outra outro para pela
            pelas pelo pelos pode podem por porque posso pra qual quais quando quanto que quem são se sem sempre ser seu
            seus só sobre sua suas tá também te tem têm temos tenho ter toda todas todo todos tudo um uma umas uns você
        """,
        everyday="""
            adiciona adicione arquivo coisa comentário corrige cria criar crie dia diferença dois erro escreva escreve
            exemplo explica explique faça faz fazer ficheiro função funciona linha lista melhor mesmo mostra muda nome
            nova novo pergunta preciso primeiro queria quero renomeia renomeie usa usamos variável vez
        """,
        chat="""
            amanhã beleza bem boa bom café certo claro continua desculpa entendi espera favor hoje legal logo noite
            obrigada obrigado oi olá ótimo perfeito sim tarde tchau valeu volto vou
        """,
    ),
    Language(
        "ca",
        "catalan",
        letters="çàèòíóú",
        endings="ció cions itat itats atge",
        stop="""
            a abans això al als altra altre amb aquell aquest aquesta aquestes aquests aquí cada cal cap com d de del
            dels des després el ell ella els em en encara ens entre era es és està estan et ha han has he hem hi ho i ja
            jo l la les li m mai massa me més meu molt n ni no només nosaltres nostre o on pel pels per però perquè pot
            pots puc qual quan que què qui quin quina res s se sempre sense ser seu seva si sinó sobre són també té
            tenim tinc tot tota totes tots tu un una unes uns va
        """,
        everyday="""
            afegeix ara arxiu canvia cosa crea diferència dos error escriu exemple explica fa fer fes fitxer funció
            funciona línia llista millor mostra nom nou nova primer reanomena variable volia vull
        """,
        chat="""
            acord adéu avui bé bon bona cafè continua demà dia endavant entesos espera fins gràcies hola moltes perfecte
            plau sisplau torno
        """,
    ),
    Language(
        "ro",
        "romanian",
        letters="ășțşţâî",
        endings="ului ilor elor",
        stop="""
            a acea aceasta această acel acest acesta aceste acolo ai aici al ale alt altă am ar are asta ați au avem ca
            că când care cât ce cel cea cele ceva chiar cine cu cum da dacă dar de deci deja despre din dintre doar după
            e ea ei el este eu fără fi fie fiecare foarte fost iar îi îl îmi în înainte într între l la le lor lui mă
            mai mea mereu meu mi mult ne nici niciodată nimic niște noi nostru nu o ori până pe pentru peste poate pot
            poți prin s sa să sau se și sub sunt te toate tot toți trebuie tu un unde unei unor unui va voi vor
        """,
        everyday="""
            acum adaugă arată creează diferența două eroare exemplu explică face fă fișier folosim funcție funcționează
            întrebare linie listă merge nou nume primul redenumește schimbă scrie șterge variabilă voiam vreau
        """,
        chat="""
            așteaptă astăzi azi bine bună cafea continuă dimineața gata înțeles mâine mersi mulțumesc perfect revedere
            revin rog salut scuze ziua
        """,
    ),
    Language(
        "eo",
        "esperanto",
        letters="ĉĝĥĵŝŭ",
        endings="ojn ajn oj aj",
        stop="""
            al ambaŭ ankaŭ ankoraŭ antaŭ aŭ ĉar ĉe ĉi ĉiam ĉiu ĉiuj ĉu da de devas do dum eĉ el en estas esti estis
            estos ĝi ĝin ĝis havas ili inter io iu jam je kaj ke kial kiam kie kiel kio kion kiu kiuj kiun kun la li mi
            mia ne nek neniam ni nia nun nur ol per pli plu por post povas pri pro se sed sen ŝi sub sur tamen tiam tie
            tiel tio tion tiu tiuj tiun tra tre unu vi via
        """,
        everyday="""
            aldonu alia demando diferenco dosiero ekzemplo eraro faru funkcio klarigu kreu linio listo montru nomo nova
            skribu ŝanĝu uzu variablo volas
        """,
        chat="adiaŭ atendu bonan bone bonvolu dankon daŭrigu hodiaŭ jes matenon morgaŭ pardonu revido saluton tagon",
    ),
)
