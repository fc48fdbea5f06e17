"""The Germanic languages, apart from English and Yiddish."""

from flyto_memory.recall.text.languages.language import Language

LANGUAGES = (
    Language(
        "de",
        "german",
        letters="äöüß",
        endings="ung ungen keit heit lich liche lichen ieren iert ische ischen",
        stop="""
            ab aber alle allem allen aller alles als also am an ans auch auf aus bei beim bin bis bist da dabei dafür
            damit dann daran darauf darf das dass davon dazu dein deine dem den denen denn der deren des dich die dies
            diese diesem diesen dieser dieses dir doch dort du durch dürfen ein eine einem einen einer eines er es etwas
            euch euer für gegen gewesen gibt hab habe haben hast hat hatte hatten hier ich ihm ihn ihnen ihr ihre ihren
            im immer in ins ist jede jedem jeden jeder jedes jetzt kann kannst kein keine keinem keinen keiner können
            könnte könntest mal man mehr mein meine meinem meinen mich mir mit muss müssen nach nicht nichts nie noch
            nun nur ob oder ohne schon sehr sein seine seinen seit selbst sich sie sind so soll sollen sollte sondern
            sonst über um und uns unser unsere unserem unseren unter viel vom von vor wann war wäre waren warum was
            wegen weil welche welchem welchen welcher welches wenn wer werde werden weshalb wie wieder wieso will wir
            wird wo worden wurde würde wurden zu zum zur zwischen
        """,
        everyday="""
            alt ander ändere ändern anlegen beispiel benenne benutzen besser brauche datei direkt drei einfach einmal
            entferne erkläre erklären erst erstelle erstellen falsch fehler finde frage füge funktion funktioniert ganz
            geben gehen geht gib gleich groß hinzu jahr klein kommentar kommt kurz lang lass letzte liste lösche mach
            machen möchte nächste neu nutzen ordner paar projekt richtig sag schau schnell schreib schreiben sehen
            stelle tag umbenennen unterschied variable verwenden weg woche wollte zeig zeile zeit zwei
        """,
        chat="""
            abend alles bald bitte bis danke dank egal entschuldigung fertig feierabend genau gerne gleich gut guten
            hallo heute ja kaffee klar klasse los meinte moin moment morgen nacht nein passt pause perfekt prima schön
            servus später stimmt super tschüss verstanden vielen warte weiter zurück
        """,
    ),
    Language(
        "nl",
        "dutch",
        endings="heid lijk lijke ingen atie",
        stop="""
            aan al alle alleen alles als altijd ben bij daar dan dat de deze die dit doen door dus een elk elke en er
            geen had heb hebben heeft hem het hier hij hoe hun iets ik in is je jij jouw jullie kan kun kunnen maar mag
            me meer met mij mijn moet moeten mogen na naar niet niets nog nooit nu of om omdat onder ons onze ook op
            over te tegen toch toen tot tussen u uit van veel voor waar waarom wanneer want waren was wat we weer wel
            welk welke werd wie wij wil worden wordt zal ze zich zij zijn zo zonder zou
        """,
        everyday="""
            ander anders bestand beter eerste even fout functie gaan gaat gebruik geef hernoem klein kort leg lijst maak
            maken nieuw nieuwe regel schrijf toe toevoegen twee uitleggen variabele verander verschil verwijder voeg
            voorbeeld vraag werkt wilde
        """,
        chat="""
            alsjeblieft bedankt bedoelde dag dank dankjewel doei ga goed goedemorgen hallo hoi ja klaar klopt koffie
            morgen nee pauze prima straks terug vandaag verder wacht
        """,
    ),
    Language(
        "sv",
        "swedish",
        letters="åäö",
        endings="ningen ningar arna erna orna",
        stop="""
            aldrig alla allt alltid annars att av bara blev bli blir de dem den denna deras dessa det detta dig din du
            där då efter eller en ett finns från får för genom ha hade han har hon hur här i igen ingen inga innan inte
            jag kan man med mellan men mer mig min mina mitt mot mycket måste ni nu när någon något några och också om
            oss på redan sedan sig sin sina ska skulle som så till under upp ur ut utan vad var vara varför varje vem vi
            vid vilka vilken vilket vill vår våra än är över
        """,
        everyday="""
            annan använda behöver byt bättre exempel fel fil fråga fungerar funktion förklara första går gör göra kort
            lista lägg namn ny nya rad skapa skillnad skriv ta två variabel ville visa ändra
        """,
        chat="""
            bra fika fortsätt god hej hejdå idag imorgon ja kaffe klart menade morgon nej okej precis snart snälla tack
            tillbaka toppen vänta
        """,
    ),
    Language(
        "da",
        "danish",
        letters="æøå",
        endings="ningen ninger erne else hed",
        stop="""
            af aldrig alle alt altid at blev blive bliver da de dem den denne der deres det dette dig din disse du efter
            eller ellers en er et for fra før får ham han har havde have her hos hun hvad hvem hver hvilke hvilken hvis
            hvor hvordan hvorfor hvornår i igen igennem ikke ind ingen jeg kan kun kunne man med meget mellem men mere
            mig min mine mit mod må noget nogle nu når og også om op os over på sig sin skal skulle som så til ud uden
            under var ved vi vil ville vores være været
        """,
        everyday="""
            anden bedre bruge eksempel fejl fil forklar forskel funktion første går gør kort lav linje liste navn ny nye
            omdøb opret skriv slet spørgsmål tilføj to variabel virker vis ændre
        """,
        chat="""
            dag farvel fedt fint fortsæt god godmorgen godt hej ja kaffe klart mange mente morgen nej snart tak tilbage
            undskyld vent
        """,
    ),
    Language(
        "no",
        "norwegian",
        letters="æøå",
        endings="ningen ninger ene sjon het",
        stop="""
            aldri alle alltid alt at av bare ble bli blir da de deg dem den denne der deres det dette din disse du ei
            eller ellers en er et etter for fra før får gjennom ha hadde han har her hos hun hva hvem hver hvilke
            hvilken hvis hvor hvordan hvorfor i igjen ikke ikkje ingen inn jeg kan kun kunne man med meg mellom men mer
            min mine mitt mot mye må noe noen nå når og også om opp oss over på seg sin skal skulle som så til under ut
            uten var ved vi vil ville vår våre vært være å
        """,
        everyday="""
            annen bedre bruke eksempel endre feil fil forklar forskjell fungerer funksjon første gjør går kort lag legg
            linje liste navn ny nye nytt opprett skriv slett spørsmål to variabel virker vis
        """,
        chat="""
            bra dag fint fortsett god greit hei ja kaffe klart mente morgen nei snart takk tilbake tusen unnskyld vent
        """,
    ),
)
