"""The public corpora by name. To add one, write a module and register it here."""

from deadpan.data.corpora.arsarcasm import ARSARCASM_V2
from deadpan.data.corpora.figlang import FIGLANG_REDDIT
from deadpan.data.corpora.iac import IAC_V1, IAC_V2
from deadpan.data.corpora.indonesian import ID_TWITTER
from deadpan.data.corpora.irosva import IROSVA
from deadpan.data.corpora.isarcasm import ISARCASMEVAL, ISARCASMEVAL_PAIRS
from deadpan.data.corpora.multipico import MULTIPICO
from deadpan.data.corpora.mustard import MUSTARD, MUSTARD_PP
from deadpan.data.corpora.mustreason import MUSTREASON
from deadpan.data.corpora.semeval import SEMEVAL, SEMEVAL_LEAKY
from deadpan.data.corpora.tosarcasm import TOSARCASM

CORPORA = {
    "semeval2018": SEMEVAL,
    "semeval2018_leaky": SEMEVAL_LEAKY,
    "iac_v1": IAC_V1,
    "iac_v2": IAC_V2,
    "mustard": MUSTARD,
    "mustard_pp": MUSTARD_PP,
    "mustreason": MUSTREASON,
    "id_twitter": ID_TWITTER,
    "isarcasmeval": ISARCASMEVAL,
    "isarcasmeval_pairs": ISARCASMEVAL_PAIRS,
    "figlang_reddit": FIGLANG_REDDIT,
    "irosva": IROSVA,
    "arsarcasm_v2": ARSARCASM_V2,
    "tosarcasm": TOSARCASM,
    "multipico": MULTIPICO,
}
