"""The other languages that are written in Latin letters."""

from flyto_memory.recall.text.languages.language import Language

LANGUAGES = (
    Language(
        "pl",
        "polish",
        letters="łąęśćżźńó",
        endings="anie enie ania enia ych ego owa owe",
        stop="""
            a aby albo ale ani bardzo bez bo by był była było były być będzie chyba ci cię co coś czemu czy czym dla
            dlaczego do gdy gdzie go i ich ile im inaczej ja jak jaka jaki jakie jakiś jako je jednak jego jej jest
            jestem jeszcze jeśli jeżeli już każda każdy kiedy kto która które którego której który których lub ma mam
            mamy mi między mnie może możesz można musi my mój na nad nam nas nasz nasze nic nie niego nigdy niż o od on
            ona one oni oraz po pod ponieważ przed przez przy się sobie są ta tak także tam te tego tej ten też to
            trzeba tu tutaj tych tylko tym tę u w we więc wszystkie wszystko z za zawsze ze znowu że żeby
        """,
        everyday="""
            błąd chcę chciałem dodaj dwa działa funkcja funkcję inny lepiej linia lista napisz nazwa nowa nowy pierwszy
            plik pokaż popraw potrzebuję przykład pytanie różni różnica teraz usuń utwórz używamy wyjaśnij zmienna
            zmienną zmień zrób
        """,
        chat="""
            chodziło cześć czekaj dalej dobra dobry dobrze dzień dzięki dziękuję dzisiaj dziś idę jasne jutra jutro kawę
            kontynuuj proszę przepraszam rozumiem super słychać widzenia wracam zaraz świetnie
        """,
    ),
    Language(
        "cs",
        "czech",
        letters="řěůščžýáí",
        endings="ání ení ých ého ovat",
        stop="""
            a aby ale ani ano asi až bez bude budou by bych byl byla bylo byly být co což čem čím další do ho i já jak
            jaká jaké jako jaký je jeho jejich její jen jenom jestli ještě jinak již jsem jsi jsme jsou k kam každý kde
            kdo kdy když ke která které který kvůli má mám máme mě mezi mi mít moc mu může můžeš můj musí my na nad nám
            nás náš naše ne nebo něco nejsou není než nic nikdy o od on ona oni po pod podle pokud pouze před přes při
            pro proč proto protože s se si své ta tady tak také taky tam ten tento tenhle ti tím to tohle toho tom toto
            tu tuhle tuto ty u už v ve vše všechno všechny vy vždy z za zase ze že
        """,
        everyday="""
            chci chtěl chyba dva funguje funkce funkci jiný lépe napiš název nová nový oprav otázka potřebuji používáme
            přejmenuj přidej příklad proměnná proměnnou první řádek rozdíl seznam smaž soubor teď udělej ukaž vysvětli
            vytvoř změň
        """,
        chat="""
            ahoj čau děkuji den díky dnes dneska dobře dobrý hned hotovo jasně jdu jo kafe máš myslel počkej pokračuj
            promiň prosím ráno rozumím skvělé super zítra
        """,
    ),
    Language(
        "sr",
        "serbian",
        letters="čćžšđ",
        endings="anje enje anja ovati",
        stop="""
            a ako ali bez bi bih bila bilo bio biti će ćemo da do dok ga gde gdje i ih ili ima imamo inače iz između ja
            je jer još kad kada kako kao ko kod koja koje koji koju kroz li me mi mnogo moj mora može možeš mu na nad
            nakon nam nas naš ne nego neki nema nešto ni nije nikad nikada ništa nisu o od on ona oni ono opet ova ovaj
            ove ovo ovu pa po pod posle pre preko prije pri s sa sam samo se si smo su sva svaki sve svi svoj šta što ta
            taj tako te ti to treba tu u uvek uvijek uz već vi za zašto zbog
        """,
        everyday="""
            datoteka dodaj drugi dva fajl funkcija greška hoću hteo ime linija lista napiši napravi nov novi objasni
            obriši pitanje pokaži preimenuj primer promeni promenljiva prvi radi razlika sada uradi varijabla želim
        """,
        chat="""
            ćao čekaj dan danas dobar dobro doviđenja hvala idem izvini jutro kafu molim nastavi odlično puno razumem
            super sutra važi zdravo
        """,
    ),
    Language(
        "lt",
        "lithuanian",
        letters="ėįųūąęčšž",
        endings="imas ymas imo ymo ams oje",
        stop="""
            apie ar arba aš ant be bei bet bus būti buvo čia dar dėl gali galima galite iki ir iš į jau jei jeigu ji jie
            jis jo jos jų jūs kad kada kai kaip kas ką kiek kiekvienas kodėl koks kokia kuo kur kuri kurie kuris labai
            man mane mano mes mums mūsų ne negali nei nes nėra niekada nuo o pagal pas per po prie prieš reikia savo su
            ši šis šį šią šie šitą ta tačiau tai taip tarp tas tą ten tik to tu turi už vėl visada visi viskas yra
        """,
        everyday="""
            dabar du eilutė failas funkcija kintamasis kitas klaida klausimas naujas norėjau noriu paaiškink padaryk
            pakeisk parašyk parodyk pavadinimas pavyzdys pervadink pirmas pridėk sąrašas skirtumas sukurk veikia
        """,
        chat="""
            ačiū atsiprašau dėkui diena gerai grįšiu kavos laba labas palauk prašau puiku rytas rytoj sekasi supratau
            sveiki šiandien tęsk viso
        """,
    ),
    Language(
        "fi",
        "finnish",
        letters="äö",
        endings="ssa ssä sta stä lla llä ksi aan ään nen",
        stop="""
            aina ei eikä eivät eli emme en ennen entä et että he hän ilman ja jo joka jokainen jonka jos jossa jotain
            jotka jotta jälkeen kaikki kanssa kautta koska koskaan kuin kuinka kuka kun me meidän meillä miksi mikä
            milloin minä minun missä mistä miten mitä mitään mukaan mutta muuten myös ne niin nyt ole olemme olen olet
            oli olisi olla ollut on onko ovat pitää saa se sekä sen siellä siihen siinä siitä sillä sinä sitten sitä
            taas tai te tuo tähän tämä tämän tässä tätä täytyy vaan vai vain vielä voi voiko voitko
        """,
        everyday="""
            ensimmäinen ero eroaa esimerkki funktio haluan halusin kaksi kirjoita korjaa kysymys käytä käytämme lista
            lisää luo muuta muuttuja nimeä nimi näytä parempi poista rivi selitä tarvitsen tee tiedosto toimii toinen
            uudelleen uusi virhe
        """,
        chat="""
            anteeksi hei hienoa huomenna huomenta hyvä hyvää jatka joo kahville kiitos kiitti kohta kuuluu kyllä
            loistavaa moi moikka näkemiin odota palaan paljon selvä tarkoitin terve tänään
        """,
    ),
    Language(
        "et",
        "estonian",
        letters="õäöü",
        endings="mine mise takse tud",
        stop="""
            aga ainult alati ega ehk ei enne et iga ikka ilma ja jaoks juba just jälle ka kaudu kas kes kogu koos kui
            kuid kuidas kuna kunagi kus kõik ma me meie meil mida midagi miks millal mille milline mina minu mis mitte
            mu muidu mulle nad nagu need nende nii ning nüüd oled oleks olema oleme olen oli oma on peab pole pärast sa
            saa saab seal seda see selle selles sest siin siis sina ta te tema tohi tuleb vaid veel väga või võib üle
        """,
        everyday="""
            erinevus esimene fail funktsioon kaks kasuta kirjuta kustuta küsimus lisa loend loo muuda muutuja nimeta
            nimi näide näita paranda rida selgita tahan tahtsin tee teine töötab uus viga ümber
        """,
        chat="""
            aega aitäh head hea homme hommikust hästi jah jätka kohe kohvi läheb oota palun selge suurepärane tere täna
            tänan vabandust
        """,
    ),
    Language(
        "hu",
        "hungarian",
        letters="őűáéíóöü",
        endings="ban ben nak nek ból ből ása ése ások ések",
        stop="""
            a abban ahol akkor alatt ami amely amelyik amikor amit annak arra át az azért azok azon azt be csak de e
            ebben egy egyik el előtt én ennek erre és ez ezek ezen ezért ezt fel ha hanem hogy hogyan hol igen így is
            itt kell keresztül ki között különben le lehet lesz már meg még megint mely melyik mert mi miatt miért mikor
            milyen minden mindig mint mit mivel most nagyon ne nekem nélkül nem nincs ő ők ott pedig sem semmi soha sok
            szerint te úgy után vagy vagyok valami van vannak volt
        """,
        everyday="""
            add akarok akartam csinálj első fájl függvény használ használunk hiba hozz hozzá írj javítsd kérdés két
            készíts különbség létre lista magyarázd másik módosítsd mutasd működik név nevezd példa sor szeretnék töröld
            új változó
        """,
        chat="""
            bocs bocsánat értem folytasd holnap jó jól jövök kávé kérlek kész köszi köszönöm ma mindjárt napot reggelt
            remek rendben szépen szia szuper várj viszlát
        """,
    ),
    Language(
        "tr",
        "turkish",
        letters="ğışçöü",
        endings="ları leri ların lerin ıyor iyor uyor ması mesi",
        stop="""
            acaba ama ancak artık asla az bana bazı ben beni benim bile bir biraz biri biz bize bizim böyle bu buna
            bunlar bunu bunun burada bütün çok çünkü da daha de değil diye en eğer gibi göre hangi hangisi hem hep her
            hiç hiçbir için içinde ile ise kadar kendi ki kim mi mı mu mü misin mısın musun nasıl ne neden nedir nerede
            neyi niye o olan olarak olduğu olsun olur oluyor ona onu onun önce öyle sadece sen siz sonra şey şu şunu tüm
            üzerinde var ve veya ya yalnızca yani yine yok yoksa
        """,
        everyday="""
            açıkla ad adlandır anlat başka çalışıyor değişken değiştir dosya düzelt ekle et fark fonksiyon gerek göster
            hata iki ilk isim istedim istiyorum kullan lazım liste oluştur örnek satır sil soru şimdi yap yaz yeni
            yeniden zaman
        """,
        chat="""
            anladım bekle bugün çay devam ederim evet görüşürüz günaydın güzel harika hayır iyi kahve lütfen merhaba
            nasılsın peki sağol selam tamam teşekkür teşekkürler yarın
        """,
    ),
    Language(
        "id",
        "indonesian",
        endings="kan nya",
        stop="""
            ada adalah agar akan aku anda antara apa apakah atas atau bagaimana bagi bahwa banyak belum bisa boleh bukan
            dalam dan dapat dari dengan di dia dong gak gimana hanya harus hingga ia ini itu jadi jangan jika juga kalau
            kami kamu kapan karena ke kenapa kepada ketika kita kok lagi lalu lebih lewat maka mana masih melalui
            mengapa mereka nggak oleh pada pernah pun saat saja sama sampai sangat saya sebagai sebelum sebuah sedang
            sehingga selalu semua seperti setelah setiap siapa sini sudah supaya tak tanpa tapi telah tentang terlalu
            tersebut tetapi tidak untuk yaitu yang
        """,
        everyday="""
            baris baru beda berkas buat buatkan contoh daftar dua fungsi ganti gunakan hapus ingin jelaskan kesalahan
            lain mau nama pakai perbaiki perbedaan perlu pertama pertanyaan sekarang tambah tambahkan tampilkan tulis
            ubah variabel
        """,
        chat="""
            bagus baik besok dulu halo hari iya jumpa kabar kasih kopi lanjut lanjutkan maaf makasih maksud mantap nanti
            oke pagi sebentar selamat siang sip terima tolong tunggu ya
        """,
    ),
    Language(
        "eu",
        "basque",
        endings="aren etan tzen tzeko etik",
        stop="""
            ala asko au aurretik baina baino bakarrik bat batean batzuk behar berriro beste beti bezala bidez da dago
            daude dela den dira ditu ditugu du dugu dut dute duzu edo egin egiten ere eta ez ezin gabe gero gu gure
            guztia guztiak hala han hau hauek hemen hori horiek hura inoiz izan izango ni nire noiz nola non nor ondoren
            oso zein zen zenbat zer zergatik zu zure
        """,
        everyday="""
            adibide akats aldagai aldatu azaldu berri bi erabili erakutsi errore ezabatu fitxategi funtzio galdera
            gehitu idatzi izena lehen lerro nahi orain sortu zerrenda
        """,
        chat="""
            ados agur arte bai barkatu bihar bikain ederki egun eskerrik gaur itxaron jarraitu kaixo mesedez mila moduz
            on ondo
        """,
    ),
    Language(
        "ga",
        "irish",
        letters="áéíóú",
        endings="acht aidh adh",
        stop="""
            a ach ag agam againn agus aon an aníos anois anseo ansin ar arís as atá ba bhfuil bhí cad cé cén chuig chun
            conas cá de den do don dtí é faoi fós freisin gach gan go gur í i iad idir in ina is le leis liom má mar mé
            mo muid na nach ná ní níl níor nó nuair ó ón riamh roimh sa san sé seo sí siad sin sna tá tar thar trí tú um
        """,
        everyday="""
            ainm athraigh athróg ceist comhad cruthaigh cuir déan difríocht eile earráid feidhm liosta líne mínigh nua
            sampla scríobh taispeáin úsáid
        """,
        chat="agat amárach brón ceart dhuit dia duit fan inniu lean leor maidin maith raibh slán thoil",
    ),
    Language(
        "st",
        "sesotho",
        stop="""
            a ba bo bona e ea ebe empa ena eng eo feela ha hae haeba hao hape hle ho hobane hobaneng hona hore jwale
            jwang joale joang ka kae kapa ke kgale la le lona mang me mme moo na ne neng nna o oa ona rona re sa se sena
            tla tsa tse tsena tsohle wa wena ya yena yona
        """,
        everyday="bontsha etsa faele fetola hlalosa lebitso mohlala ngola ntjha phoso potso sebedisa",
        chat="dumela dumelang hantle hosane kajeno kea leboha lokile lumela sala tjhe tswela",
    ),
)
