import pytest
from lookups import get_agent_prompts, script_replies
from pydantic import ValidationError
from scripted import RawResponse, run_method

from deadpan.data.example import Example
from deadpan.errors import DeadpanError
from deadpan.knowledge.settings import SearchSettings
from deadpan.knowledge.transport import MAX_ATTEMPTS, RetryableStatusError, get_backoff

PAGE_URL = "https://example.org/wkwk"
RESULTS = [
    {"title": "Unrelated", "url": "https://example.org/other", "content": "About something else."},
    {"title": "Slang", "url": PAGE_URL, "content": "Wkwk is laughter."},
]
WIKI_PAGES = [
    {"index": 2, "title": "Slang", "extract": "Wkwk is laughter.", "fullurl": PAGE_URL},
    {"index": 1, "title": "Unrelated", "extract": "About something else.", "fullurl": "https://example.org/other"},
    {"index": 3, "title": "No extract", "fullurl": "https://example.org/none"},
]
RESPONSES_WITH_RESULTS = {
    "wikipedia": {"batchcomplete": True, "query": {"pages": WIKI_PAGES}},
    "wiktionary": {"batchcomplete": True, "query": {"pages": WIKI_PAGES[:1]}},
    "searxng": {"results": RESULTS, "unresponsive_engines": [["one", "timeout"]]},
    "tavily": {"results": RESULTS},
}
SUSPENDED_ENGINE_BODY = {"results": [], "unresponsive_engines": [["one", "Suspended: CAPTCHA"]]}
EMPTY_RESPONSES = [
    ("wikipedia", {"batchcomplete": True}),
    ("wiktionary", {"batchcomplete": True}),
    ("searxng", {"results": [], "unresponsive_engines": []}),
    ("searxng", RawResponse(200, SUSPENDED_ENGINE_BODY, {"Server-Timing": "total;dur=9, total_0_two;dur=8"})),
    ("tavily", {"results": []}),
]
ERROR_RESPONSES = [
    RawResponse(500),
    RawResponse(0),
    RawResponse(401),
    RawResponse(429, headers={"Retry-After": "3600"}),
    RawResponse(200, "<html>"),
    RawResponse(200, {}),
]


def run_search(server, search_settings, examples=("lucu wkwk",), keywords=("wkwk",)):
    """Return the traces of `pmp_wg`, with the LLM choosing `keywords` and the first passage."""
    server.script = script_replies(knowledge_unknown={"words": list(keywords)}, knowledge_define={"passage": 1})
    return run_method(server.build_method("pmp_wg", search=search_settings), examples)


@pytest.mark.parametrize("service_name", RESPONSES_WITH_RESULTS)
def test_keyword_is_searched_once_and_its_definition_cites_the_page(server, service, service_name):
    service.script = lambda request: RESPONSES_WITH_RESULTS[service_name]
    for texts in (["lucu wkwk", "WKWK banget"], ["wkwk lagi"]):
        traces = run_search(server, service.build_settings(service_name), texts)
        sources = {definition.source for trace in traces for definition in trace.definitions}
        assert sources == {f"{service_name}: {PAGE_URL}"}
    assert len(service.requests) == server.call_counts["knowledge_define"] == 1


@pytest.mark.parametrize(("service_name", "response"), EMPTY_RESPONSES)
def test_empty_result_is_valid_and_cached(server, service, service_name, response):
    service.script = lambda request: response
    for _ in range(2):
        [trace] = run_search(server, service.build_settings(service_name))
        assert trace.definitions == ()
        assert trace.verdict is not None
    assert len(service.requests) == 1


@pytest.mark.parametrize("service_name", RESPONSES_WITH_RESULTS)
def test_throttled_search_is_retried(server, service, service_name):
    throttled_response = RawResponse(429, headers={"Retry-After": "0.01"})
    responses = iter([throttled_response, RawResponse(503), RESPONSES_WITH_RESULTS[service_name]])
    service.script = lambda request: next(responses)
    [trace] = run_search(server, service.build_settings(service_name))
    assert trace.definitions


@pytest.mark.parametrize(("retry_after_seconds", "expected"), [(None, True), (30.0, 30.0), (3600.0, False)])
def test_backoff_follows_retry_after_up_to_the_limit(retry_after_seconds, expected):
    assert get_backoff(RetryableStatusError("HTTP 429.", retry_after_seconds)) == expected


@pytest.mark.parametrize(("status", "expected_attempts"), [(503, MAX_ATTEMPTS), (401, 1)])
def test_only_transient_errors_are_retried(server, service, status, expected_attempts):
    service.script = lambda request: RawResponse(status)
    with pytest.raises(DeadpanError, match=f"HTTP {status}"):
        run_search(server, service.build_settings("searxng"))
    assert len(service.requests) == expected_attempts


@pytest.mark.parametrize(
    ("service_name", "response"),
    [
        *((name, response) for name in ("wikipedia", "searxng", "tavily") for response in ERROR_RESPONSES),
        ("wikipedia", {"error": {"code": "cirrussearch-too-busy-error", "info": "Busy."}}),
        ("searxng", RawResponse(200, SUSPENDED_ENGINE_BODY, {"Server-Timing": "total;dur=9, render;dur=0"})),
        ("searxng", RawResponse(403)),
        ("tavily", RawResponse(432, {"detail": {"error": "Limit exceeded for search-secret."}})),
    ],
)
def test_failed_search_stops_the_run_and_is_not_cached(server, service, service_name, response):
    service.script = lambda request: response
    with pytest.raises(DeadpanError, match="The search at") as error_info:
        run_search(server, service.build_settings(service_name))
    assert "search-secret" not in str(error_info.value)
    assert "wkwk" not in str(error_info.value)
    assert set(server.call_counts) == {"knowledge_unknown"}

    service.script = lambda request: RESPONSES_WITH_RESULTS[service_name]
    [trace] = run_search(server, service.build_settings(service_name))
    assert trace.definitions


def test_redirects_and_result_urls_are_not_followed(server, service):
    service.script = lambda request: RawResponse(302, headers={"Location": f"{service.url}/elsewhere"})
    with pytest.raises(DeadpanError, match="HTTP 302"):
        run_search(server, service.build_settings("searxng"))

    result = {"title": "wkwk", "url": f"{service.url}/page", "content": "Laughter."}
    service.script = lambda request: {"results": [result]}
    run_search(server, service.build_settings("searxng"))
    assert [request.path for request in service.requests] == ["/v1/search"] * 2


def test_wikimedia_searches_both_sites_with_the_contact_and_limited_concurrency(server, service):
    service.script = lambda request: RESPONSES_WITH_RESULTS["wikipedia"]
    service.latency = 0.02
    search_settings = service.build_settings("wikimedia", contact="me@example.org")

    run_search(server, search_settings, ["aa bb cc dd ee"], ["aa", "bb", "cc", "dd", "ee"])

    request_kinds = {(request.fields["gsrlimit"], "exintro" in request.fields) for request in service.requests}
    assert request_kinds == {("1", False), ("5", True)}
    assert all(request.headers["User-Agent"].endswith("(me@example.org)") for request in service.requests)
    assert service.max_active_requests <= 3
    assert "me@example.org" not in SearchSettings(**search_settings).model_dump_json()


def test_query_uses_the_examples_language_and_has_no_operators(server, service):
    service.script = lambda request: {"results": []}
    example = Example(id="1", text="!!g wkwk", language="id")
    run_search(server, service.build_settings("searxng"), [example], ["!!g wkwk"])
    assert service.requests[0].fields == {"q": "g wkwk", "format": "json", "language": "id"}


def test_api_key_is_sent_but_not_stored(server, service, tmp_path):
    service.script = lambda request: RESPONSES_WITH_RESULTS["tavily"]
    run_search(server, service.build_settings("tavily"))

    [request] = service.requests
    assert (request.method, request.headers["Authorization"]) == ("POST", "Bearer search-secret")
    cache_content = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file())
    assert b"Wkwk is laughter" in cache_content
    assert b"search-secret" not in cache_content


def test_tavily_key_is_not_sent_to_a_custom_url(server, service, monkeypatch):
    monkeypatch.delenv("DEADPAN_SEARCH_KEY")
    monkeypatch.setenv("TAVILY_API_KEY", "real-secret")
    with pytest.raises(DeadpanError, match="Set DEADPAN_SEARCH_KEY"):
        run_search(server, service.build_settings("tavily"))
    assert service.requests == []


def test_masking_covers_queries_and_retrieved_text(server, service):
    service.script = lambda request: {"results": [{"title": "Jo", "url": PAGE_URL, "content": "Ring 020 7946 0958."}]}
    server.script = script_replies(sevade_lookup={"keywords": ["jo@example.org"]})
    run_method(server.build_method("sevade", search=service.build_settings("searxng"), llm={"mask": True}), ["hello"])
    assert service.requests[0].fields["q"] == "[email]"
    assert "Ring [phone]" in get_agent_prompts(server, "sevade_analyse")[0]


@pytest.mark.parametrize("url", [None, "https://me:secret@example.org", "https://example.org?key=1", "file:///etc"])
def test_searxng_needs_an_http_url_without_credentials(url):
    with pytest.raises(ValidationError):
        SearchSettings(service="searxng", url=url)
