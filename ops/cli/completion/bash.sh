# shellcheck shell=bash
# bash completion for queqiao-mcp

_queqiao_mcp() {
	# COMP_WORDS is split at : and = too, so split the line at its last unescaped space.
	local split='^(.*[^\\][[:space:]])(.*)$'
	[[ ${COMP_LINE:0:COMP_POINT} =~ $split ]] || return
	local before=${BASH_REMATCH[1]} typed=${BASH_REMATCH[2]} words=() word name

	# xargs and read remove quoting without running anything.
	while IFS= read -r word; do
		[[ $word == \~/* ]] && word=$HOME${word:1}
		words+=("$word")
	done < <(xargs printf '%s\n' <<<"$before" 2>/dev/null)
	# shellcheck disable=SC2162
	read word <<<"$typed"

	# bash replaces only $2, the part after the last : or =.
	local kept=${typed%"$2"}
	COMPREPLY=()
	while IFS= read -r name; do
		printf -v name %q "$name"
		COMPREPLY+=("${name#"$kept"}")
	done < <("${words[0]}" __complete --word="$word" -- "${words[@]:1}" 2>/dev/null)
}

complete -o default -F _queqiao_mcp queqiao-mcp queqiao-mcp.exe
