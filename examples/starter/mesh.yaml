# The picos of this project. `engine dev` builds them, and keeps them up to date as you save.
picos:
  Hello:
    rulesets: [rulesets/hello.krl]
    channels:
      door:
        eventPolicy: { allow: [{ domain: visitor, name: arrived }] }
        queryPolicy: { allow: [{ rid: my.hello, name: visits }] }
