ruleset io.picolabs.oauth {
  meta {
    name "OAuth"
    description <<
      Install this on a root pico to make its whole mesh demand bearer tokens on /sky and /c, and to let
      apps ask for access to that mesh. It also manages the client credentials of channels tagged oauth-webhook.
    >>
    version "1.0.0"
    shares meshEnabled, meshRequiresOAuth, channelStatus, createChannelSecret, revokeChannelSecret, revokeTokens
    provides meshEnabled, meshRequiresOAuth, channelStatus, createChannelSecret, revokeChannelSecret, revokeTokens
  }

  global {
    /**
     * Whether this mesh demands bearer tokens, which it does while its root has this ruleset.
     * @returns Boolean
     * @example "is it on" {}
     */
    meshEnabled = function() { oauth:meshEnabled() }

    /**
     * Whether a call to this channel over /sky or /c needs a bearer token.
     * @param eci String "a channel of this pico or of a descendant"
     * @returns Boolean
     */
    meshRequiresOAuth = function(eci) { oauth:meshRequiresOAuth(eci) }

    /**
     * Whether a channel may have client credentials, and whether it has them.
     * @param eci String "a channel of this pico or of a descendant"
     * @returns Map
     */
    channelStatus = function(eci) { oauth:channelStatus(eci) }

    /**
     * Gives a channel a new client secret, shown only this once. Its earlier secret and tokens stop working.
     * @param eci String "a channel tagged oauth-webhook"
     * @returns Map
     * @destructive
     */
    createChannelSecret = function(eci) { oauth:createChannelSecret(eci) }

    /**
     * Ends a channel's client secret and the tokens that were issued for it.
     * @param eci String "a channel of this pico or of a descendant"
     * @returns Map
     * @destructive
     */
    revokeChannelSecret = function(eci) { oauth:revokeChannelSecret(eci) }

    /**
     * Ends the tokens that were issued for a channel's client secret. The secret still works.
     * @param eci String "a channel of this pico or of a descendant"
     * @returns Map
     * @destructive
     */
    revokeTokens = function(eci) { oauth:revokeTokens(eci) }
  }

  // The engine looks for this ruleset on the root alone, so anywhere else it would only seem to protect.
  rule leave_unless_root {
    select when wrangler ruleset_installed where event:attrs{"rids"} >< ctx:rid
    if ctx:parent then noop()
    fired {
      raise wrangler event "uninstall_ruleset_request" attributes { "rid": ctx:rid }
    }
  }
}
