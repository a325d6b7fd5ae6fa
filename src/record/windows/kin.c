#include "record/windows/kin.h"

#include <tlhelp32.h>

enum { MOST_AT_ONCE = 4096 };

static void list_job(HANDLE job, struct relatives *relatives) {
    size_t size = sizeof(JOBOBJECT_BASIC_PROCESS_ID_LIST) + MOST_AT_ONCE * sizeof(ULONG_PTR);
    AUTO_FREE JOBOBJECT_BASIC_PROCESS_ID_LIST *list = reallocate(NULL, size, 1);
    list->NumberOfProcessIdsInList = 0;
    QueryInformationJobObject(job, JobObjectBasicProcessIdList, list, (DWORD)size, NULL);
    const ULONG_PTR *ids = list->ProcessIdList;
    for (size_t i = 0; i < LESSER(list->NumberOfProcessIdsInList, MOST_AT_ONCE); i++)
        ARRAY_PUSH(*relatives, (struct relative){(DWORD)ids[i]});
}

void list_relatives(const struct program *program, struct relatives *relatives) {
    if (program->job) {
        list_job(program->job, relatives);
        return;
    }
    AUTO_HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32W entry = {sizeof entry};
    for (bool has_one = Process32FirstW(snapshot, &entry); has_one;
         has_one = Process32NextW(snapshot, &entry))
        if (entry.th32ParentProcessID && entry.th32ProcessID != GetCurrentProcessId())
            ARRAY_PUSH(*relatives, (struct relative){entry.th32ProcessID, entry.th32ParentProcessID});
}

size_t count_all_relatives(const struct program *program) {
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION sums = {0};
    if (program->job)
        QueryInformationJobObject(program->job, JobObjectBasicAccountingInformation, &sums, sizeof sums,
                                  NULL);
    return sums.TotalProcesses;
}
