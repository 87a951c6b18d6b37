from pathlib import Path

FAILOVER = Path(__file__).parents[2] / "casestudies" / "failover" / "failover.xml"

# One token goes round. Each station holds it for its own time, and notes its visits in a queue.
RING = """
const int N = 3, HOLD[N] = {2, 3, 5};
typedef int[0, N - 1] id_t;
typedef struct { id_t last[2]; bool full; } log_t;
chan pass[N]; urgent broadcast chan wake; meta int carried;
log_t log; clock lap; int[0,1] busy; double spent;
chan priority pass < default < wake;

void note(log_t &into, const id_t id) {
    for (k : int[0,0]) into.last[k + 1] = into.last[k];
    into.last[0] = id;
    if (id == N - 1) { into.full = true; return; }
}
id_t after(id_t id) { return (id + 1) % N; }

process Station(const id_t id, const int hold, int[0,1] &flag) {
    const int slack = 1;
    clock x;
    state idle, holding { x <= hold + slack && lap' == 1; 1 : 2 }, done;
    commit done;
    init idle;
    trans idle -> holding { sync pass[id]?; assign x = 0, note(log, id), flag = 1; },
          holding -> done { guard x >= hold && forall (k : int[0,1]) log.last[k] < N; },
          done -> idle { sync pass[after(id)]!; assign flag = 0; };
}
process Starter() {
    state first, second, started;
    branchpoint coin;
    init first;
    trans first -> second { sync wake!; },
          second -> coin { select e : int[0,0]; guard lap <= 1; sync pass[e]!; },
          coin -> started { assign spent += 0.5; probability 3; }, -> started { };
}
T(const id_t id) = Station(id, HOLD[id], busy);
system Starter < T;
progress { busy; }
"""

OLD = """
const limit 4, twice 2 * limit;
clock x; int[0,3] turn := 1; chan go;
process Worker(clock y; int[0,3] shared; const id) {
    state waiting { y <= twice }, working;
    init waiting;
    trans waiting -> working { guard y >= limit, shared == id; assign shared := 2; }, -> waiting { sync go?; };
}
one := Worker(x, turn, 1);
system one;
"""
