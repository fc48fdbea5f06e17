import pytest
import Stemmer

from flyto_memory import Add, Entry, InMemoryStore
from flyto_memory.recall.text.analyser import analyse
from flyto_memory.recall.text.languages.detect import language_of, latin_languages, other_languages

# language | a memory | a prompt with its words in other forms | small talk
TABLE = """
arabic | يتم إرسال الفواتير إلى المحاسب في نهاية الشهر | متى نرسل فواتير للمحاسب | شكرا جزيلا، هذا ممتاز
armenian | Հաշիվները ուղարկվում են հաճախորդներին միայն գիշերը | երբ ենք հաճախորդին հաշիվը ուղարկում | շատ լավ, շնորհակալ եմ
basque | Fakturak gauez bidaltzen dira eta bezeroek ez dute aldatzen | noiz bidali behar da bezeroaren faktura | eskerrik asko, oso ondo
catalan | Les factures dels clients només s'envien a la nit | quan enviem la factura al client | d'acord, moltes gràcies
czech | Faktury se zákazníkům posílají jen v noci | kdy pošleme fakturu zákazníkovi | díky, to je skvělé
danish | Fakturaerne bliver kun sendt til kunderne om natten | hvornår får kunden sin faktura | mange tak, det er fint
dutch | De rekeningen worden alleen 's nachts naar klanten gestuurd | wanneer krijgt de klant een rekening | dank je, dat is prima
esperanto | La fakturoj estas sendataj al klientoj nur nokte | kiam ni sendos fakturon al la kliento | dankon, tre bone
estonian | Arved saadetakse klientidele ainult öösel ja mitte päeval | millal klient oma arve saab | aitäh, see on väga hea
finnish | Laskut lähetetään asiakkaille vain öisin | milloin asiakas saa laskun | kiitos, se on hyvä
french | Les factures sont envoyées aux clients pendant la nuit | quand envoyer une facture au client | merci, c'est très bien
german | Rechnungen werden den Kunden nur nachts geschickt | wann schicken wir dem Kunde die Rechnung | danke, das ist sehr gut
greek | Τα τιμολόγια στέλνονται στους πελάτες μόνο τη νύχτα | πότε παίρνει ο πελάτης το τιμολόγιο | ευχαριστώ πολύ, τέλεια
hindi | ग्राहकों को रसीदें सिर्फ रात में भेजी जाती हैं | ग्राहक को रसीद कब भेजते हैं | बहुत बढ़िया, धन्यवाद
hungarian | A számlákat csak éjjel küldjük az ügyfeleknek | mikor küldjük a számlát | köszönöm, ez nagyon jó
indonesian | Tagihan hanya dikirim kepada pelanggan pada malam hari | kapan kita mengirim tagihannya | terima kasih, sudah bagus
irish | Seoltar na billí chuig na custaiméirí san oíche | cathain a fhaigheann an chustaiméirí na mbillí | go raibh maith agat
italian | Le fatture vengono inviate ai clienti solo di notte | quando inviamo la fattura al cliente | grazie mille, va bene
lithuanian | Sąskaitos klientams siunčiamos tik naktį | kada klientas gaus sąskaitą | ačiū, labai gerai
nepali | ग्राहकहरूलाई बिलहरू राति मात्र पठाइन्छ र यो नियम हो | ग्राहकको बिल कहिले जान्छ | धेरै धन्यवाद, ठिक छ
norwegian | Regningene blir bare sendt til kundene etter midnatt | når får kunden regningen | tusen takk, det er bra
persian | فاکتورها فقط در شب برای کاربران ارسال می‌شود | فاکتور کاربر را کجا ارسال کنیم | خیلی ممنون، عالی بود
polish | Faktury są wysyłane do klientów tylko w nocy | kiedy wysyłamy fakturę klientowi | dzięki, bardzo dobrze
portuguese | As faturas só são enviadas aos clientes à noite | quando enviamos a fatura ao cliente | muito obrigado, está ótimo
romanian | Facturile sunt trimise clienților doar noaptea | când trimitem factura clientului | mulțumesc, este foarte bine
russian | Квитанции отправляются клиентам только ночью | когда отправить квитанцию клиенту | да, спасибо, всё отлично
serbian | Računi se šalju kupcima samo noću | kada kupcu šaljemo račun | hvala puno, to je odlično
sesotho | Dikoloto di romelwa ho bareki bosiu feela | re romela dikoloto ho moreki neng | kea leboha, ho lokile
spanish | Las facturas solo se envían a los clientes de noche | cuándo enviamos la factura al cliente | gracias, está muy bien
swedish | Fakturorna skickas bara till kunderna på natten | när skickar vi fakturor till kunden | tack, det är mycket bra
tamil | ரசீதுகள் வாடிக்கையாளர்களுக்கு இரவில் மட்டும் அனுப்பப்படும் | வாடிக்கையாளர் ரசீது எப்போது | மிக்க நன்றி, சரி
turkish | Faturalar müşterilere sadece geceleri gönderiliyor | müşterinin faturası ne zaman gider | tamam, çok teşekkür ederim
yiddish | די רעכענונגען ווערן געשיקט צו די קונים בײַ נאַכט | ווען שיקט מען די רעכענונג | אַ דאַנק, דאָס איז גוט
"""  # noqa: E501
ROWS = {row[0]: row[1:] for row in (line.split(" | ") for line in TABLE.strip().splitlines())}
ENGLISH = {"servers": "The servers restart when the cache is full", "icons": "Icons come from the sprite sheet"}


def store_of(memories):
    store = InMemoryStore()
    store.apply([Add(Entry(name, description=text)) for name, text in {**ENGLISH, **memories}.items()])
    return store


def names(matches):
    return [match.entry.name for match in matches]


def test_every_language_of_snowball_is_known():
    known = {language.name for language in (*latin_languages(), *other_languages())}
    assert known == set(ROWS) <= set(Stemmer.algorithms())


@pytest.mark.parametrize("language", ROWS)
def test_other_forms_of_a_word_are_found_and_small_talk_is_not(language):
    memory, prompt, small_talk = ROWS[language]
    with store_of({"note": memory}) as store:
        assert language_of(memory).name == language
        assert names(store.find_relevant(prompt)) == ["note"]
        store.save(Entry("chat", description=small_talk))
        assert store.find_relevant(small_talk) == []


def test_one_store_may_hold_every_language():
    with store_of({language: row[0] for language, row in ROWS.items()}) as store:
        assert [name for name, row in ROWS.items() if name not in names(store.search(row[1], limit=3))] == []
        assert names(store.find_relevant("why did the server restart")) == ["servers"]


@pytest.mark.parametrize(
    ("memory", "query"),
    [
        ("As migrações são feitas de noite", "migracoes"),
        ("As migracoes sao feitas de noite, e nunca pelo cliente", "migrações"),
        ("Die Datenbankmigration läuft nur nachts", "wann läuft eine Migration"),
        ("Die Migration läuft nur nachts", "Datenbankmigration"),
        ("El despliegue se hace los martes", "desplegamos"),
        ("Die Ware bleibt im Lager", "wo ist die Ware"),
        ("La CI non parte di notte", "CI"),
        ("Очередь очищается после deployments", "deploying"),
        ("Рачуни се шаљу купцима само ноћу, јер је тако", "račun"),
        ("Das ist nur für den Notfall, und sonst nie.\nIt is what the teams agreed on when they met.", "agreeing"),
        ("This is what we do with all of the bills.\nDie Mahnungen werden nur nachts erzeugt.", "Mahnung"),
    ],
)
def test_accents_compounds_and_a_change_of_language_hide_nothing(memory, query):
    with store_of({"note": memory}) as store:
        assert names(store.search(query))[:1] == ["note"]


def test_a_stem_of_one_language_does_not_match_a_word_of_another():
    with store_of({"note": "Die Bäume werden nie gefällt", "meals": "We serve lunch at noon"}) as store:
        assert set(names(store.search("der Server und die Bäume"))) == {"note", "servers"}


@pytest.mark.parametrize(
    "text", ["pod ci os io bin dir", "man page for sed, su and du", "naïve café menu", "var de en"]
)
def test_a_programmers_english_is_not_taken_for_another_language(text):
    assert not any(term.startswith("#") for term in analyse(text))
