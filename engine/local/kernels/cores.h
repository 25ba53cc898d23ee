// Keeping the threads at work beside another busy process.
//
// Left to itself, Linux soon puts two of them on one core and gives that process a core of its own. So the helpers keep
// off the core of the thread that leads them, and one of them shares a core with that process. When it is put off its
// core in the middle of a task, the leader lends it its own to finish on.
#pragma once

#include <thread>
#include <vector>

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#include <time.h>
#endif

namespace jostle {

#ifdef __linux__

class Cores {
public:
    explicit Cores(int threads) {
        enough = sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) >= threads;
    }

    // It does nothing unless the caller has moved, or has lent its core.
    void keep_off_callers_core(std::vector<std::thread> &helpers) {
        const int core = sched_getcpu();
        if (!enough || core < 0 || core == avoided) return;
        cpu_set_t others = allowed;
        CPU_CLR(avoided = core, &others);
        for (std::thread &helper : helpers) pthread_setaffinity_np(helper.native_handle(), sizeof others, &others);
    }

    void lend_callers_core(std::thread &helper) {
        const int core = sched_getcpu();
        if (!enough || core < 0) return;
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(core, &only);
        pthread_setaffinity_np(helper.native_handle(), sizeof only, &only);
        avoided = -1;
    }

    // Its CPU time stands still between two readings.
    static bool is_off_core(std::thread &helper) {
        clockid_t clock;
        timespec before, after;
        return pthread_getcpuclockid(helper.native_handle(), &clock) == 0 && clock_gettime(clock, &before) == 0 &&
               clock_gettime(clock, &after) == 0 && before.tv_sec == after.tv_sec && before.tv_nsec == after.tv_nsec;
    }

private:
    cpu_set_t allowed;
    bool enough;
    int avoided = -1;
};

#else

// Other systems do not let a program place its threads.
struct Cores {
    explicit Cores(int) {}
    void keep_off_callers_core(std::vector<std::thread> &) {}
    void lend_callers_core(std::thread &) {}
    static bool is_off_core(std::thread &) { return false; }
};

#endif

}  // namespace jostle
