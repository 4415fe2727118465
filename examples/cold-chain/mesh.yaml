# yaml-language-server: $schema=../../schema/manifest.schema.json
# A company with three sites of five freezers each. `engine apply mesh.yaml` builds it.
name: cold-chain

templates:
  freezer:
    rulesets:
      - { source: freezer.krl, config: { limit: -12 } }
    channels:
      sensor:
        strict: true
        eventPolicy: { allow: [{ domain: freezer, name: reading }] }
        queryPolicy: { allow: [] }
      # A token for a mesh URL reaches the channels that allow the surface `mesh`, and no others.
      agent:
        requireToken: true
        mcpPolicy: { allow: [{ surface: mesh }] }
        eventPolicy: { allow: [] }
        queryPolicy: { allow: [{ rid: cold.freezer, name: "*" }] }
  site:
    rulesets: [site.krl]
    channels:
      agent:
        requireToken: true
        mcpPolicy: { allow: [{ surface: mesh }] }
        eventPolicy: { allow: [] }
        queryPolicy: { allow: [{ rid: cold.site, name: "*" }] }
    children:
      "f{n}": { template: freezer, count: 5 }

picos:
  Acme:
    rulesets:
      - company.krl
      - { source: pager.krl, config: { url: "https://pager.example/pages", key: { $secret: pager } } }
    channels:
      operator:
        requireToken: true
        mcpPolicy: { allow: [{ surface: channel }, { surface: mesh }] }
        eventPolicy: { allow: [{ domain: alarm, name: silence }] }
        queryPolicy: { allow: [{ rid: cold.company, name: "*" }] }
    children:
      North: { template: site }
      South: { template: site }
      West: { template: site }
