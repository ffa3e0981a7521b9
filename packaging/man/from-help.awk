# SPDX-License-Identifier: GPL-2.0
# Turns a --help text into a man page. It is given name, version and see_also.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

function leave_example() {
	if (in_example)
		print ".EE"
	in_example = 0
}

NR == 1 {
	usage = substr($0, length("Usage: ") + 1)
	next
}

NR == 3 {
	summary = tolower(substr($0, 1, 1)) substr($0, 2)
	sub(/\.$/, "", summary)
	printf ".TH %s 1 \"\" \"tapline %s\"\n.nr HY 0\n.nh\n.ad l\n", toupper(name), version
	printf ".SH NAME\n%s \\- %s\n", name, substr(escaped(summary), 3)
	printf ".SH SYNOPSIS\n%s\n.SH DESCRIPTION\n%s.\n", escaped(usage),
		escaped(toupper(substr(summary, 1, 1)) substr(summary, 2))
	next
}

NR < 3 || /^$/ {
	leave_example()
	starts_paragraph = 1
	next
}

/^[A-Z][a-z]+:$/ {
	section = toupper(substr($0, 1, length($0) - 1))
	print ".SH " section
	starts_paragraph = 0
	next
}

# "  -o, --output FILE   Write there", or "  trace   Print events".
section == "OPTIONS" && /^ +-/ || section == "COMMANDS" && /^  / {
	last = $1 ~ /,$/ ? 2 : 1
	term = last == 2 ? $1 " " $2 : $1
	# Only a value's name follows an option after just one space.
	if (section == "OPTIONS" && index($0, term " " $(last + 1)))
		term = term " " $(last + 1)
	text = substr($0, index($0, term) + length(term))
	sub(/^ +/, "", text)
	printf ".TP\n\\fB%s\\fR\n%s\n", escaped(term), escaped(text)
	next
}

/^  / {
	if (!in_example)
		print ".PP\n.EX"
	in_example = 1
	print escaped(substr($0, 3))
	next
}

{
	if (starts_paragraph || in_example) {
		leave_example()
		print ".PP"
	}
	starts_paragraph = 0
	print escaped($0)
}

END {
	leave_example()
	gsub(/-/, "\\-", see_also)
	print ".SH SEE ALSO\n" see_also
}
