#!/bin/sh
# Creates the Secret hubbub-tokens, and prints the tokens that people need. It replaces none.
set -eu
admin=$(openssl rand -hex 24)
wall=$(openssl rand -hex 24)
registry=$(openssl rand -hex 24)

"${KUBECTL:-kubectl}" create -f - >&2 <<END
apiVersion: v1
kind: Secret
metadata: {name: hubbub-tokens, namespace: hubbub}
stringData:
  registry-token: "$registry"
  tokens: |
    admin $admin admin
    wall $wall view
    connectors $registry schemas
END
printf 'admin %s\nwall %s\n' "$admin" "$wall"
