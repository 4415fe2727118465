# yaml-language-server: $schema=../../schema/manifest.schema.json
# Adds an agent that looks into each alarm. Name a model in the config (docs/agents.md), and apply this after mesh.yaml.
name: cold-chain-agent

picos:
  Acme:
    rulesets: ["bundled:picomesh.agent", responder.krl]
