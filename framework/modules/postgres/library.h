/* libpq, which is loaded when the first PostgreSQL database is used. */
#pragma once

#include "base/library.h"

#include <libpq-fe.h>

/* clang-format off */
#define LIBPQ_FUNCTIONS(X)                                                                         \
    X(PQconninfoParse) X(PQconninfoFree) X(PQconnectStartParams) X(PQconnectPoll) X(PQfinish)      \
    X(PQstatus) X(PQtransactionStatus) X(PQsocket) X(PQerrorMessage) X(PQconnectionNeedsPassword)  \
    X(PQsetnonblocking) X(PQsetErrorVerbosity) X(PQsetNoticeProcessor) X(PQserverVersion)          \
    X(PQsendQuery) X(PQsendQueryParams) X(PQsendPrepare) X(PQsendQueryPrepared)                    \
    X(PQsendDescribePrepared) X(PQsetSingleRowMode)                                                \
    X(PQenterPipelineMode) X(PQexitPipelineMode) X(PQpipelineSync)                                 \
    X(PQflush) X(PQconsumeInput) X(PQisBusy) X(PQgetResult) X(PQnotifies) X(PQfreemem)             \
    X(PQputCopyData) X(PQputCopyEnd) X(PQgetCancel) X(PQcancel) X(PQfreeCancel)                    \
    X(PQresultStatus) X(PQresultErrorField) X(PQcmdStatus) X(PQcmdTuples) X(PQclear)               \
    X(PQntuples) X(PQnfields) X(PQfname) X(PQftype) X(PQgetvalue) X(PQgetlength) X(PQgetisnull)
/* clang-format on */

typedef struct {
    LIBPQ_FUNCTIONS(LIBRARY_POINTER)
} libpq_table;

bool libpq_table_load(libpq_table *table, error *err);
