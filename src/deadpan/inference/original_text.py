"""Maps a verdict's sentence and spans from the cleaned text back to the text that the caller passed."""

from deadpan.data.example import DetectionExample, Example
from deadpan.data.text.cleaning import clean_text
from deadpan.data.trace import Span, Verdict


def restore_original_offsets(verdict: Verdict, example: Example, *, raw: bool) -> Verdict:
    """Return `verdict` with `spans` and `sentence` taken from `example.original_text`, if the example has one."""
    if not isinstance(example, DetectionExample) or example.original_text == example.text:
        return verdict
    if not verdict.spans and not verdict.sentence:
        return verdict
    cleaned = clean_text(example.original_text, raw=raw)
    spans = []
    for span in verdict.spans:
        if 0 <= span.start < span.end <= len(cleaned.text):
            start, end = cleaned.get_original_range(span.start, span.end)
            spans.append(Span(start=start, end=end, probability=span.probability))
    sentence = verdict.sentence
    if sentence and sentence in cleaned.text:
        sentence_start = find_sentence_start(verdict, cleaned.text)
        start, end = cleaned.get_original_range(sentence_start, sentence_start + len(sentence))
        sentence = example.original_text[start:end]
    return verdict.model_copy(update={"spans": spans, "sentence": sentence})


def find_sentence_start(verdict: Verdict, text: str) -> int:
    """Return the offset of `verdict.sentence` in `text`. If it is repeated, choose its most probable span."""
    matching_spans = [span for span in verdict.spans if text[span.start : span.end] == verdict.sentence]
    if matching_spans:
        return max(matching_spans, key=lambda span: span.probability).start
    return text.index(verdict.sentence)
