/* The components that every job file can use. */
#pragma once

#include <batchrun/plugin.h>

extern const batchrun_component lines_reader;
extern const batchrun_component csv_reader;
extern const batchrun_component jsonl_reader;
extern const batchrun_component json_reader;
extern const batchrun_component fixed_reader;
extern const batchrun_component xml_reader;
extern const batchrun_component sqlite_reader;
extern const batchrun_component queue_reader;

extern const batchrun_component filter_processor;
extern const batchrun_component map_processor;
extern const batchrun_component select_processor;
extern const batchrun_component validate_processor;
extern const batchrun_component match_processor;
extern const batchrun_component command_processor;

extern const batchrun_component lines_writer;
extern const batchrun_component csv_writer;
extern const batchrun_component jsonl_writer;
extern const batchrun_component json_writer;
extern const batchrun_component fixed_writer;
extern const batchrun_component xml_writer;
extern const batchrun_component sqlite_writer;
extern const batchrun_component queue_writer;
extern const batchrun_component command_writer;
extern const batchrun_component handler_writer;
extern const batchrun_component discard_writer;

extern const batchrun_component command_tasklet;
extern const batchrun_component files_tasklet;

/* For the initializer of a registry, in the order of the reference. */
/* clang-format off */
#define FRAMEWORK_COMPONENTS \
    &lines_reader, \
    &csv_reader, \
    &jsonl_reader, \
    &json_reader, \
    &fixed_reader, \
    &xml_reader, \
    &sqlite_reader, \
    &queue_reader, \
    &filter_processor, \
    &map_processor, \
    &select_processor, \
    &validate_processor, \
    &match_processor, \
    &command_processor, \
    &lines_writer, \
    &csv_writer, \
    &jsonl_writer, \
    &json_writer, \
    &fixed_writer, \
    &xml_writer, \
    &sqlite_writer, \
    &queue_writer, \
    &command_writer, \
    &handler_writer, \
    &discard_writer, \
    &command_tasklet, \
    &files_tasklet
/* clang-format on */
