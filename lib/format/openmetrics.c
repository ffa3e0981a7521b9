// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Text that is both OpenMetrics and Prometheus's older format, which textfile collectors read.
 * Metrics have fixed names, and labels say what was measured.
 */
#include <ctype.h>
#include <inttypes.h>
#include <tapline/tally.h>

#include "format/format.h"
#include "util/cleanup.h"

#define LABEL_NAME_MAX 80

/* Bounds are one less than powers of two, and the same everywhere so that machines add up. */
#define FIRST_DURATION_POWER 6
#define LAST_DURATION_POWER 36

struct exposition {
	const struct schema *schema;
	struct named_rows rows; /* named by their labels */
	struct formatter *cells;
	FILE *stream;
};

struct family;

/* One row's value of one column. */
struct series {
	const struct exposition *exposition;
	const struct family *family;
	const struct named_row *named;
	size_t index;
};

struct family {
	const char *name;
	/* NULL for a counter: the two formats disagree on its name in a TYPE line. */
	const char *type;
	const char *help;
	bool has_unit; /* durations and times then go to a family of their own, in seconds */
	bool (*takes)(const struct column *column);
	void (*print)(const struct series *series);
};

static void write_label_value(const char *text, FILE *stream)
{
	putc('"', stream);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\' || *text == '\n')
			putc('\\', stream);
		putc(*text == '\n' ? 'n' : *text, stream);
	}
	putc('"', stream);
}

static void simplify(const char *label, char name[LABEL_NAME_MAX])
{
	size_t length = 0;

	for (; *label && length < LABEL_NAME_MAX - 1; label++) {
		if (isascii(*label) && isalnum(*label))
			name[length++] = (char)tolower(*label);
		else if (length && name[length - 1] != '_')
			name[length++] = '_';
	}
	name[length && name[length - 1] == '_' ? length - 1 : length] = '\0';
}

/* Whether a key's name is not a valid label, is reserved, or is that of an earlier key. */
static bool needs_prefix(const struct schema *schema, size_t index, const char *name)
{
	static const char *const taken[] = { "of",	 "le",	"percentile", "statistic",
					     "quantile", "job", "instance",   "text" };
	char other[LABEL_NAME_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		if (!strcmp(name, taken[i]))
			return true;
	for (size_t i = 0; i < index; i++) {
		simplify(schema->columns[i].label, other);
		if (!strcmp(name, other))
			return true;
	}
	return !isalpha(*name) || (schema->event && !strcmp(name, "event"));
}

static void write_labels(const struct row *row, struct formatter *cells, FILE *stream)
{
	const struct schema *schema = row->schema;

	if (schema->event) {
		fputs("event=", stream);
		write_label_value(schema->event, stream);
	}
	for (size_t i = 0; i < schema->key_count; i++) {
		char name[LABEL_NAME_MAX];

		simplify(schema->columns[i].label, name);
		fputs(i || schema->event ? "," : "", stream);
		/* The result is unique, since no simplified name has two underscores in a row. */
		if (needs_prefix(schema, i, name))
			fprintf(stream, "key%zu__", i + 1);
		fprintf(stream, "%s=", name);
		write_label_value(format_cell(cells, row, i, CELL_BARE), stream);
	}
}

static void print_header(const char *name, const char *unit, const char *type, const char *help,
			 FILE *stream)
{
	fprintf(stream, "# HELP tapline_%s%s %s\n", name, unit, help);
	if (type)
		fprintf(stream, "# TYPE tapline_%s%s %s\n", name, unit, type);
}

static const struct column *column_of(const struct series *series)
{
	return &series->exposition->schema->columns[series->index];
}

static const union cell *cell_of(const struct series *series)
{
	return &series->named->row->cells[series->index];
}

static const char *unit_suffix(const struct family *family, const struct column *column)
{
	return family->has_unit && column->unit ? "_seconds" : "";
}

/* Prints a sample's line up to its value. @label, unless it is NULL, follows the row's labels. */
static FILE *begin_sample(const struct series *series, const char *suffix, const char *label,
			  const char *label_value)
{
	FILE *stream = series->exposition->stream;

	fprintf(stream, "tapline_%s%s%s{%s,of=", series->family->name,
		unit_suffix(series->family, column_of(series)), suffix, series->named->name);
	write_label_value(column_of(series)->label, stream);
	if (label) {
		fprintf(stream, ",%s=", label);
		write_label_value(label_value, stream);
	}
	fputs("} ", stream);
	return stream;
}

static struct number_text format_value(const struct series *series, number value)
{
	return column_of(series)->unit ? format_seconds(value) : format_decimal(value);
}

static void print_value(const struct series *series, number value)
{
	FILE *stream = begin_sample(series, "", NULL, NULL);

	fprintf(stream, "%s\n", format_value(series, value).text);
}

static void print_sum(const struct series *series)
{
	if (cell_of(series)->measure.count || !series->named->row->count)
		print_value(series, cell_of(series)->measure.sum);
}

static void print_minimum(const struct series *series)
{
	if (cell_of(series)->measure.count)
		print_value(series, cell_of(series)->measure.min);
}

static void print_maximum(const struct series *series)
{
	if (cell_of(series)->measure.count)
		print_value(series, cell_of(series)->measure.max);
}

static void print_mean(const struct series *series)
{
	const struct measure *measure = &cell_of(series)->measure;

	if (measure->count && column_of(series)->unit)
		print_value(series, measure->sum / measure->count);
	else if (measure->count)
		fprintf(begin_sample(series, "", NULL, NULL), "%s\n", format_mean(measure).text);
}

static void print_last(const struct series *series)
{
	const struct cell_value *last = &cell_of(series)->value;
	bool is_signed = field_is_signed(&column_of(series)->field);

	if (series->named->row->count && !last->fault)
		print_value(series, is_signed ? (number)(int64_t)last->word : (number)last->word);
}

static void print_last_text(const struct series *series)
{
	const struct row *row = series->named->row;

	if (row->count && !cell_of(series)->value.fault)
		fputs("1\n", begin_sample(series, "", "text",
					  format_cell(series->exposition->cells, row, series->index,
						      CELL_BARE)));
}

static void print_percentiles(const struct series *series)
{
	const struct measure *measure = &cell_of(series)->measure;

	for (size_t i = 0; measure->count && i < PERCENTILE_COUNT; i++) {
		FILE *stream = begin_sample(series, "", "percentile", percentiles[i].name);

		fprintf(stream, "%s\n",
			format_value(series, measure_percentile(measure, percentiles[i].per_mille))
				.text);
	}
}

static void print_bucket(const struct series *series, number bound)
{
	const struct measure *measure = &cell_of(series)->measure;
	uint64_t count = 0;

	for (size_t i = 0; i < measure->bucket_count; i++)
		if (bucket_range(measure->buckets[i].position).high <= bound)
			count += measure->buckets[i].count;
	fprintf(begin_sample(series, "_bucket", "le", format_value(series, bound).text),
		"%" PRIu64 "\n", count);
}

static void print_histogram(const struct series *series)
{
	const struct column *column = column_of(series);
	const struct measure *measure = &cell_of(series)->measure;
	bool has_negatives = measure->count && measure->min < 0;
	bool is_duration = column->unit == UNIT_DURATION;
	int last = is_duration ? LAST_DURATION_POWER : 8 * column->field.size - 1;
	FILE *stream;

	for (int power = last; has_negatives && power >= 0; power--)
		print_bucket(series, -((number)1 << power));
	for (int power = is_duration ? FIRST_DURATION_POWER : 0; power <= last; power++)
		print_bucket(series, ((number)1 << power) - 1);
	fprintf(begin_sample(series, "_bucket", "le", "+Inf"), "%" PRIu64 "\n", measure->count);
	/* A sum that can fall is no counter, and OpenMetrics then allows neither of these. */
	if (has_negatives)
		return;
	fprintf(begin_sample(series, "_count", NULL, NULL), "%" PRIu64 "\n", measure->count);
	stream = begin_sample(series, "_sum", NULL, NULL);
	fprintf(stream, "%s\n", format_value(series, measure->sum).text);
}

static void print_unreadable(const struct series *series)
{
	if (cell_of(series)->measure.unreadable)
		fprintf(begin_sample(series, "", "statistic", role_name(column_of(series)->role)),
			"%" PRIu64 "\n", cell_of(series)->measure.unreadable);
}

static bool is_sum(const struct column *column)
{
	return column->role == ROLE_SUM;
}

static bool is_minimum(const struct column *column)
{
	return column->role == ROLE_MIN;
}

static bool is_maximum(const struct column *column)
{
	return column->role == ROLE_MAX;
}

static bool is_mean(const struct column *column)
{
	return column->role == ROLE_MEAN;
}

static bool is_histogram(const struct column *column)
{
	return column->role == ROLE_HIST;
}

static bool is_last_text(const struct column *column)
{
	return column->role == ROLE_LAST &&
	       (field_is_ref(&column->field) || column->field.format == FIELD_SYMBOL ||
		column->field.format == FIELD_HEX || column->field.format == FIELD_IP4);
}

static bool is_last_number(const struct column *column)
{
	return column->role == ROLE_LAST && !is_last_text(column);
}

static bool is_measure(const struct column *column)
{
	return role_is_measure(column->role);
}

static const struct family families[] = {
	{ "summed", "gauge", "The sum of the values.", true, is_sum, print_sum },
	{ "minimum", "gauge", "The least value.", true, is_minimum, print_minimum },
	{ "maximum", "gauge", "The greatest value.", true, is_maximum, print_maximum },
	{ "mean", "gauge", "The mean of the values.", true, is_mean, print_mean },
	{ "last", "gauge", "The latest value.", true, is_last_number, print_last },
	{ "last_text", "gauge", "The latest value, as a label.", false, is_last_text,
	  print_last_text },
	{ "values", "histogram", "How the values are spread.", true, is_histogram,
	  print_histogram },
	{ "values_minimum", "gauge", "A histogram's least value.", true, is_histogram,
	  print_minimum },
	{ "values_maximum", "gauge", "A histogram's greatest value.", true, is_histogram,
	  print_maximum },
	{ "values_percentile", "gauge", "A histogram's percentiles, to about 3%.", true,
	  is_histogram, print_percentiles },
	{ "unreadable_total", NULL, "Values that could not be read.", false, is_measure,
	  print_unreadable },
};

static void print_family(const struct exposition *exposition, const struct family *family,
			 const char *unit)
{
	struct series series = { exposition, family, NULL, 0 };
	bool has_header = false;

	for (; series.index < exposition->schema->count; series.index++) {
		if (!family->takes(column_of(&series)) ||
		    strcmp(unit_suffix(family, column_of(&series)), unit) != 0)
			continue;
		if (!has_header)
			print_header(family->name, unit, family->type, family->help,
				     exposition->stream);
		has_header = true;
		for (size_t i = 0; i < exposition->rows.count; i++) {
			series.named = &exposition->rows.items[i];
			family->print(&series);
		}
	}
}

/* A counter of the whole run. Its label is the run's first event, which tells runs apart. */
static void print_total(const struct schema *schema, const char *name, const char *label,
			const char *label_value, uint64_t count, FILE *stream)
{
	fprintf(stream, "tapline_%s{event=", name);
	write_label_value(schema->event ? schema->event :
					  schema->columns[0].field.enumerators[0].name,
			  stream);
	if (label)
		fprintf(stream, ",%s=\"%s\"", label, label_value);
	fprintf(stream, "} %" PRIu64 "\n", count);
}

static void print_totals(const struct tapline_result *result, FILE *stream)
{
	const struct schema *schema = result->schema;

	print_header("lost_total", "", NULL, "Hits that are in no row, by cause.", stream);
	for (unsigned int cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		print_total(schema, "lost_total", "cause", tapline_loss_name(cause),
			    result->lost[cause], stream);
	if (schema->top) {
		print_header("left_out_rows", "", "gauge", "Rows that --top leaves out.", stream);
		print_total(schema, "left_out_rows", NULL, NULL, result->rest_rows, stream);
		print_header("left_out_hits", "", "gauge", "The count of those rows.", stream);
		print_total(schema, "left_out_hits", NULL, NULL,
			    result->rest ? result->rest->count : 0, stream);
	}
	if (!schema->spec.spans)
		return;
	print_header("spans_total", "", NULL, "What became of the starts and ends of spans.",
		     stream);
	for (enum tapline_stat_event event = 0; event < TAPLINE_STAT_EVENT_COUNT; event++)
		if (span_event_name(event))
			print_total(schema, "spans_total", "outcome", span_event_name(event),
				    result->events[event], stream);
	print_header("open_spans", "", "gauge", "Spans that have not ended.", stream);
	print_total(schema, "open_spans", NULL, NULL, result->open_spans, stream);
}

static int print_result(const struct tapline_result *result, struct formatter *cells, FILE *stream)
{
	struct exposition exposition = { .schema = result->schema,
					 .cells = cells,
					 .stream = stream };
	int err = named_rows_make(result, cells, write_labels, &exposition.rows);

	if (!err) {
		print_header("hits_total", "", NULL, "Hits, or spans that ended.", stream);
		for (size_t i = 0; i < exposition.rows.count; i++)
			fprintf(stream, "tapline_hits_total{%s} %" PRIu64 "\n",
				exposition.rows.items[i].name, exposition.rows.items[i].row->count);
		for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
			print_family(&exposition, &families[i], "");
			print_family(&exposition, &families[i], "_seconds");
		}
		print_totals(result, stream);
		fputs("# EOF\n", stream);
	}
	named_rows_release(&exposition.rows);
	return err;
}

const struct result_ops openmetrics_results = { .print = print_result, .is_cumulative = true };
