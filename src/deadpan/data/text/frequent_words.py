"""Frequent words that indicate a language. Words that English shares with another language are omitted."""

WORD_LISTS = {
    "en": """
        about actually after again already always and another any anything are aren't awesome back bad because been
        before being best better big but can't cant could day did didn't didnt does doesn't doesnt doing don't dont
        dude even ever every everyone everything feel from fuck fucking get getting go going gonna good got gotta
        great guess guy guys had happy hate have hello here him his how i'd i'll i'm i've if into isn't isnt it it's
        its just know let's life like little look looks love made make more much must my need never new nice not
        nothing now oh one only other our out people please pls pretty really right said say see she shit should some
        someone something sorry still such sure than thank thanks that that's thats the their them then there there's
        these they they're thing things think this those thought time to today too up very wait wanna way well were
        what what's when where which who why with won't work works would wow yeah year yes you you're your
    """,
    "es": """
        ahora algo así bien buena buenas bueno buenos como cuando del días es eso esta está este esto excelente gracias
        hola jaja jajaja mal más mejor mucho muchas muy nada nunca otra otro para pero perfecto por porque que qué
        servicio siempre sí también tengo tiene todo una
    """,
    "pt": """
        agora ainda bem boa bom como ela ele essa esse está estou eu foi isso já mais mas meu minha muito nada não nao
        nunca obrigada obrigado ótimo para perfeito por porque pra que sempre só também tudo uma vc você é
    """,
    "fr": """
        alors aussi avec beaucoup bien bonjour c'est ça ce cette dans des du est et génial j'ai je les mais merci même
        nous parfait pas que quel quelle qui rien sont tout toujours très trop une vous vraiment
    """,
    "de": """
        aber auch auf danke das dass dem der ein eine es für ganz gibt ich immer ist jetzt kann kein keine mal mehr mir
        nicht nichts noch nur oder schon schön sehr sich sie sind und vielen wie wieder wir wirklich zu
    """,
    "it": """
        ancora anche bene che cosa così del della di è gli grazie mai molto niente ottimo perché perfetto più proprio
        questa questo sempre sono tutto una
    """,
    "nl": """
        als bedankt dank deze dit echt een geen goed heb heeft het ik je jij maar naar niet nog ook voor weer wel zijn
    """,
    "id": """
        aja akan aku apa banget bisa buat cuma dari dengan di dia ga gak gue ini itu jadi juga kalau kalo kamu kasih
        kita lagi mau nggak nya orang saja sama saya sih sudah tapi terima tidak udah untuk yang yg
    """,
}
FREQUENT_WORDS = {language: frozenset(words.split()) for language, words in WORD_LISTS.items()}

# These also occur in other languages, so only their absence is evidence.
SHARED_ENGLISH_WORDS = {"a", "all", "are", "as", "at", "be", "by", "for", "i", "in", "is", "of", "on", "or", "was"}
