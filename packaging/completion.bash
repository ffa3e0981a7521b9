# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
# bash completion for tapline. It asks tapline itself for commands, options and names.

# Offers the lines of the standard input that start with $word. readline replaces only the end of a
# word, what follows its last colon for one, so what comes before that is left out of each.
_tapline_offer() {
	local line kept=$((${#word} - ${#replaced}))

	while IFS= read -r line; do
		[[ $line == "$word"* ]] && COMPREPLY+=("${line:kept}")
	done
}

_tapline_commands() {
	"$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# Lines of "-o --output FILE", with "-" for no letter.
_tapline_options() {
	"$program" "$command" --help | sed -nE 's/^  (-.), (--[^ ]+) ([^ ]*).*/\1 \2 \3/p
		s/^      (--[^ ]+) ([^ ]*).*/- \1 \2/p'
}

# A module's function is offered with its module and without.
_tapline_symbols() {
	local kind=$1 head=$2 start=${word#"$2"} name

	"$program" list --names --kind "$kind" -- "$start*" | while IFS= read -r name; do
		[[ $name == "$start"* ]] || name=${name#*:}
		printf '%s\n' "$head$name"
	done
}

_tapline_events() {
	local name

	"$program" list --names --kind event | while IFS= read -r name; do
		printf '%s\n' "$1${name/:/$2}"
	done
}

# The target is a probe's second word, or its first if that is SYSTEM:EVENT.
_tapline_probes() {
	local second_word='^(([fprte]|syscall)[0-9]*(:[^ ]*)? +)[^ ]*$'

	if [[ $word =~ $second_word ]]; then
		case ${BASH_REMATCH[2]} in
		t) _tapline_symbols tracepoint "${BASH_REMATCH[1]}" ;;
		syscall) _tapline_symbols syscall "${BASH_REMATCH[1]}" ;;
		e) _tapline_events "${BASH_REMATCH[1]}" . ;;
		*) _tapline_symbols function "${BASH_REMATCH[1]}" ;;
		esac
	elif [[ $word && $word != *' '* ]]; then
		_tapline_events '' :
	fi
}

# Those of the recording that the line names, with their groups and without.
_tapline_recorded_events() {
	local path

	for path in "${COMP_WORDS[@]:2}"; do
		path=${path/#\~\//$HOME/}
		[[ -f $path/tapline/manifest ]] || continue
		"$program" report --info -- "$path" | sed -nE 's|^  ([^ /]*/([^ ]*)): .*|\1\n\2|p'
		return
	done
}

_tapline_usage() {
	"$program" "$command" --help | sed -n 1p
}

_tapline_values() {
	case $1 in
	PROBE) _tapline_probes ;;
	KIND) printf '%s\n' function tracepoint event syscall ;;
	ENGINE) printf '%s\n' auto module bpf ;;
	STYLE) printf '%s\n' monotonic wall relative ;;
	GLOB) _tapline_recorded_events ;;
	VERSION) _tapline_usage | sed -E 's/.*--dialect ([^]]*).*/\1/' | tr '|' '\n' ;;
	'N|all') echo all ;;
	PID) (cd /proc && printf '%s\n' [0-9]*) ;;
	FORMAT) "$program" "$command" --format '' 2>&1 | sed -n 's/.*choices are //p' | tr -s ', ' '\n' ;;
	esac
}

_tapline_arguments() {
	case $command in
	help) _tapline_commands ;;
	compat) printf '%s\n' -- ;;
	del) "$program" events | sed -E 's/^[^:]*:([^ ]*).*/\1/' ;;
	list) [[ -z $word ]] || { _tapline_symbols function '' && _tapline_symbols tracepoint ''; } ;;
	calls) _tapline_probes ;;
	*) [[ $(_tapline_usage) != *PROBE* ]] || _tapline_probes ;;
	esac
}

_tapline() {
	local program=${1/#\~\//$HOME/} replaced=$2 command=${COMP_WORDS[1]}
	local before=${COMP_LINE:0:COMP_POINT} previous word i letter name value

	# COMP_WORDS breaks words at colons, so find where this one began. It may be in open quotes.
	before=${before%"$replaced"}
	word=${before##*[[:space:]\'\"=]}$replaced
	before=${before%"${word%"$replaced"}"}
	before=${before%"${before##*[^[:space:]\'\"=]}"}
	previous=${before##*[[:space:]]}
	COMPREPLY=()

	if ((COMP_CWORD == 1)); then
		_tapline_offer < <(_tapline_commands && printf '%s\n' help --help --version)
		return 0
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- && $(_tapline_usage 2>/dev/null) == *'-- COMMAND'* ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		else
			compopt -o default 2>/dev/null
		fi
		return 0
	done
	while read -r letter name value; do
		[[ $value && ($previous == "$letter" || $previous == "$name") ]] || continue
		[[ $value != FILE* ]] || compopt -o default 2>/dev/null
		[[ $value != DIR ]] || compopt -o dirnames 2>/dev/null
		_tapline_offer < <(_tapline_values "$value" 2>/dev/null)
		return 0
	done < <(_tapline_options 2>/dev/null)

	if [[ $word == -* ]]; then
		_tapline_offer < <(_tapline_options 2>/dev/null | cut -d' ' -f2)
	else
		[[ $command != report ]] || compopt -o dirnames 2>/dev/null
		_tapline_offer < <(_tapline_arguments 2>/dev/null)
	fi
	return 0
}

complete -F _tapline tapline
