/* Reads one small field from each of many wide records. The twin keeps that field in an array of its own.
 * cause: strided-access
 * build: clang -O2 */
#include <stdio.h>

enum { ACCOUNTS = 300000, QUERIES = 900 };
static struct {
    char name[120];
    int due_day;
    char address[260];
} accounts[ACCOUNTS];
#ifdef FIXED
static int due_days[ACCOUNTS];
#define DUE_DAY(i) due_days[i]
#else
#define DUE_DAY(i) accounts[i].due_day
#endif

static int count_overdue(int today) {
    int count = 0;
    for (int i = 0; i < ACCOUNTS; i++)
        count += DUE_DAY(i) < today; /* guilty */
    return count;
}

int main(void) {
    for (int i = 0; i < ACCOUNTS; i++) {
        accounts[i].name[0] = (char)('A' + i % 26);
        DUE_DAY(i) = i * 37 % 1000;
    }
    long checksum = 0;
    for (int today = 0; today < QUERIES; today++)
        checksum += count_overdue(today);
    printf("%ld\n", checksum + accounts[checksum % ACCOUNTS].name[0]);
}
