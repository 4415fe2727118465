ruleset cold.pager {
  meta {
    name "Pager"
    version "1"
    description "Posts each page to the webhook in its config."
  }

  rule page {
    select when pager page
    http:post(
      meta:rulesetConfig{"url"},
      headers = {"Authorization": <<Bearer #{meta:rulesetConfig{"key"}}>>},
      json = {"text": event:attrs{"text"}}
    )
  }
}
