#!/usr/bin/env bash
# Runs the `tabwire` commands of the shell example $1 in the session $2, and no other program.
# With no session, tabwire only checks their flags.
example=$1
session=${2:-}

tabwire() {
  local word words=()
  if [ -n "$session" ]; then
    # A later --session-id replaces this one.
    command tabwire --session-id "$session" "$@" && return
  else
    for word; do
      [ "$word" != -- ] || break
      words+=("$word")
    done
    # The parser reaches --help only if it has accepted all that stands before it.
    command tabwire "${words[@]}" --help >/dev/null && return
  fi
  echo "Failed: tabwire $*" >&2
  exit 1
}

is_wanted() {
  local wanted='^(eval |([A-Z_]+=[^ ]+ )*tabwire )'
  [[ ${FUNCNAME[1]} == tabwire || $BASH_COMMAND =~ $wanted ]]
}

# With extdebug, bash skips each command for which the trap fails, also inside `$(…)`.
shopt -s extdebug
trap is_wanted DEBUG
eval "$example"
