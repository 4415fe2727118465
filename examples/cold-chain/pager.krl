ruleset cold.pager {
  meta {
    name "Pager"
    version "1"
    description "Posts each page to the webhook in its config, and keeps trying until it is taken."
  }

  rule page {
    select when pager page
    http:post(
      meta:rulesetConfig{"url"},
      headers = {"Authorization": <<Bearer #{meta:rulesetConfig{"key"}}>>},
      json = {"text": event:attrs{"text"}},
      retry = true
    )
  }
}
