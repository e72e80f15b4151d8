# The kernels round by adding and subtracting a large number, and add in orders that no rank count changes. A
# compiler that reassociates would undo both without a word.

add_compile_options($<$<CXX_COMPILER_ID:IntelLLVM>:-fp-model=precise>) # Its default is `fast`.

# Not every such option defines a macro, so a program tries it.
if(NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_COMPILER_ID STREQUAL IntelLLVM)
  file(CONFIGURE OUTPUT reassociates.cpp CONTENT [[
volatile float input = 0.25F;
int main() { return (input + 12582912.0F) - 12582912.0F == 0 ? 0 : 42; }
]])
  set(CMAKE_TRY_COMPILE_CONFIGURATION ${CMAKE_BUILD_TYPE})
  try_run(reassociation_status reassociation_compiled ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/reassociates.cpp)
  if(reassociation_status STREQUAL 42)
    message(FATAL_ERROR "These compiler options reassociate floating-point sums, which would make miniclust's results "
                        "wrong. Remove -Ofast, -ffast-math, -fassociative-math or their like from CMAKE_CXX_FLAGS.")
  endif()
endif()
