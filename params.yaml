# Every setting is described in docs/reference.md.
datasets: [sample]      # or a public corpus, such as semeval2018, or one of your sources
methods: [local]        # or wmsar, sevade, pmp, fusion, ..., or one of your variants

sources: {}             # tickets: {path: data/tickets.csv, text: body, label: is_sarcastic}
variants: {}            # sevade_static: {method: sevade, evolve: false}

ingest:
  limit: null           # rows per split, stratified, for a cheap trial

llm:                    # changes answers, so stages track it
  name: null
  base_url: https://api.openai.com/v1
  model: gpt-6-luna

run:                    # changes no answer, so no stage tracks it
  concurrency: 64
  max_cost_usd: 5       # for one whole `dvc repro`
  api_key_env: null     # unset: OPENAI_API_KEY, and only for OpenAI's own address
