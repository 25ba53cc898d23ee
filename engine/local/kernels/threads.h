// Threads that take tasks as they come free.
//
// There is no barrier: a job is over when its tasks are, so a thread that is off its core holds up only the task that
// it has begun. Each thread starts on a run of neighbouring tasks, and then takes from the ends of the others' runs.
#pragma once

#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "cores.h"
#include "simd.h"

namespace jostle {

// False if it still does not hold after that long.
template <class Condition> bool spin_until(Condition holds, int microseconds) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
    while (!holds()) {
        if (std::chrono::steady_clock::now() > end) return false;
    }
    return true;
}

// Waiting asleep, which leaves the core to a thread that needs one.
class Signal {
public:
    template <class Condition> void sleep_until(Condition holds) {
        if (holds()) return;
        std::unique_lock<std::mutex> lock(mutex);
        sleepers++;
        changed.wait(lock, holds);
        sleepers--;
    }

    void notify() {
        if (sleepers == 0) return;
        { std::lock_guard<std::mutex> lock(mutex); }
        changed.notify_all();
    }

private:
    std::mutex mutex;
    std::condition_variable changed;
    std::atomic<int> sleepers{0};
};

class Threads {
public:
    // The caller of `each` is one of them.
    explicit Threads(int count) : runs(count), cores(count) {
        for (int index = 1; index < count; index++) helpers.emplace_back([this, index] { help(index); });
    }

    ~Threads() {
        closing = true;
        jobs++;
        posted.notify();
        for (std::thread &helper : helpers) helper.join();
    }

    int count() const { return int(runs.size()); }

    // Calls `task(i)` for each i below `tasks`, in any order, and returns when all have ended. It must not throw.
    template <class Task> void each(int64_t tasks, const Task &task) {
        if (tasks <= 1 || helpers.empty()) {
            for (int64_t i = 0; i < tasks; i++) task(i);
            return;
        }
        cores.keep_off_callers_core(helpers);
        closure = &task;
        call = [](const void *closure, int64_t i) { (*static_cast<const Task *>(closure))(i); };
        unfinished = tasks;
        for (int i = 0; i < count(); i++) {
            runs[i].left = Span{uint32_t(tasks * i / count()), uint32_t(tasks * (i + 1) / count())};
        }
        jobs++;
        posted.notify();
        work(0);
        await_helpers();
    }

    // Calls `row(i)` for each i below `rows`. Short rows are handed out several at a time.
    template <class Row> void each_row(int64_t rows, int64_t length, const Row &row) {
        const int64_t together = divide_up(ELEMENTS_PER_TASK, larger<int64_t>(length, 1));
        each(divide_up(rows, together), [&](int64_t task) {
            for (int64_t i = task * together; i < rows && i < (task + 1) * together; i++) row(i);
        });
    }

private:
    static constexpr int64_t ELEMENTS_PER_TASK = 8192;
    static constexpr int SPIN_MICROSECONDS = 300;  // before a thread with nothing to do goes to sleep

    struct alignas(8) Span {
        uint32_t first, end;
    };

    struct alignas(128) Run {
        std::atomic<Span> left{Span{0, 0}};
        std::atomic<bool> working{false}, on_lent_core{false};  // of its thread

        // A task, or -1 if there is none.
        int64_t take(bool from_front) {
            for (Span seen = left; seen.first < seen.end;) {
                const Span rest = from_front ? Span{seen.first + 1, seen.end} : Span{seen.first, seen.end - 1};
                if (left.compare_exchange_weak(seen, rest)) return from_front ? seen.first : rest.end;
            }
            return -1;
        }
    };

    // The job is read only once a task is taken. From then on it cannot end, and so cannot be replaced.
    void work(int index) {
        runs[index].working = true;
        int64_t done = 0;
        for (int offset = 0; offset < count(); offset++) {
            Run &run = runs[(index + offset) % count()];
            for (int64_t task; (task = run.take(offset == 0)) >= 0; done++) call(closure, task);
        }
        runs[index].working = false;
        if (done > 0 && (unfinished -= done) == 0) finished.notify();
    }

    void await_helpers() {
        auto all_done = [this] { return unfinished == 0; };
        constexpr int BETWEEN_LOOKS = 25;
        for (int spent = 0; spent < SPIN_MICROSECONDS; spent += BETWEEN_LOOKS) {
            if (spin_until(all_done, BETWEEN_LOOKS)) return;
            if (lend_core()) break;
        }
        finished.sleep_until(all_done);
    }

    // To any helper that holds a task and has no core.
    bool lend_core() {
        bool lent = false;
        for (int index = 1; index < count(); index++) {
            if (!runs[index].working || !Cores::is_off_core(helpers[index - 1])) continue;
            runs[index].on_lent_core = lent = true;
            cores.lend_callers_core(helpers[index - 1]);
        }
        return lent;
    }

    void help(int index) {
        std::fesetenv(FE_DFL_ENV);
        for (uint64_t seen = 0; !closing; work(index)) {
            auto has_news = [&] { return jobs != seen || closing; };
            if (!runs[index].on_lent_core.exchange(false)) spin_until(has_news, SPIN_MICROSECONDS);
            posted.sleep_until(has_news);
            seen = jobs;
        }
    }

    std::vector<Run> runs;
    Cores cores;
    std::vector<std::thread> helpers;
    const void *closure = nullptr;
    void (*call)(const void *, int64_t) = nullptr;
    std::atomic<int64_t> unfinished{0};
    std::atomic<uint64_t> jobs{0};
    std::atomic<bool> closing{false};
    Signal posted, finished;
};

// Working memory that starts on a cache line, and only ever grows.
template <class T> class Scratch {
public:
    T *reserve(size_t count) {
        const size_t needed = divide_up(count * sizeof(T), sizeof(Line));
        if (needed > lines.size()) lines.resize(needed);
        return reinterpret_cast<T *>(lines.data());
    }

private:
    struct alignas(64) Line {
        char bytes[64];
    };
    std::vector<Line> lines;
};

}  // namespace jostle
